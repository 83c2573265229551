"""What a package that --for names is built for, where its binaries show that it has no way to CUDA."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.binaries.strings import first_text
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.frameworks.opened_names import unbundled_name
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import read_text
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework, OtherBuild

_CPU = "the CPU alone"


def with_other_builds(
    installed: Sequence[InstalledFramework], facts: Facts, context: DiscoveryContext
) -> Facts:
    if facts.environment.platform == "win32":
        return facts  # a DLL's texts are not read
    frameworks = []
    for entry, framework in zip(installed, facts.frameworks, strict=True):
        is_open = framework.name in facts.check_for and framework.backend in ("any", "other", "unknown")
        other = _other_build(entry, framework, facts, context) if is_open else None
        frameworks.append(replace(framework, other_build=other))
    return replace(facts, frameworks=tuple(frameworks))


def _other_build(
    installed: InstalledFramework, framework: Framework, facts: Facts, context: DiscoveryContext
) -> OtherBuild | None:
    owners, table = installed.own_packages, context.tables.gpu_packages
    own = _binaries_of(owners, context)
    if None in own.values() or _reach_cuda(own, context):
        return None

    # An add-on's binary may only help on the CPU, beside its framework. Its own word settles that.
    for path, binary in own.items():
        if binary and (text := first_text(path, binary, table.says_no_cuda)):
            said = OtherBuild(_CPU, f'{os.path.basename(path)} says "{text}"')
            return next(_back_ends(own, context, opened=True), said)
    if framework.extends or _python_reaches_cuda(owners, context):
        return None
    direct = _dependencies(owners, context)
    every = list(direct)
    for dependency in every:
        every += [other for other in _dependencies([dependency], context) if other not in (*every, *owners)]
    on_cuda = {name for other in facts.frameworks if other.backend == "cuda" for name in other.variants}
    for dependency in every:
        if dependency.name in on_cuda or context.tables.is_infrastructure(dependency.name):
            return None
    theirs = _binaries_of(direct, context)
    if _reach_cuda(theirs, context):
        return None
    found = [*_back_ends(own, context, opened=True), *_back_ends(theirs, context, opened=False)]
    if found or not own:
        return next(iter(found), None)
    return OtherBuild(_CPU, "none of its binaries holds GPU code, or links or names a CUDA library")


def _binaries_of(owners: Sequence[Distribution], context: DiscoveryContext) -> dict[str, SharedObject | None]:
    paths = (path for owner in owners for path in owner.files if context.binaries.is_binary(path))
    return {path: context.binaries.read(path) for path in paths}


def _dependencies(owners: Sequence[Distribution], context: DiscoveryContext) -> list[Distribution]:
    """Those that are installed, whichever extra asks for them."""
    named = (context.packages.named(each.name) for owner in owners for each in owner.dependencies)
    return [other for other in dict.fromkeys(named) if other and other not in owners]


def _reach_cuda(binaries: dict[str, SharedObject | None], context: DiscoveryContext) -> bool:
    for path, binary in binaries.items():
        if binary is None:
            continue
        # Without its sections, what it opens as it runs cannot be told.
        if fatbin.SECTION in binary.sections or ".text" not in binary.sections:
            return True
        names = map(unbundled_name, (*binary.needed, *context.binaries.library_names(path)))
        if any(re.match(context.tables.gpu_packages.cuda_libraries, name) for name in names):
            return True
    return False


def _python_reaches_cuda(owners: Sequence[Distribution], context: DiscoveryContext) -> bool:
    signs = re.compile(context.tables.gpu_packages.python_signs)
    files = (file for owner in owners for file in owner.all_files() if file.endswith(".py"))
    return any(signs.search(read_text(file) or "") for file in files)


def _back_ends(
    binaries: dict[str, SharedObject | None], context: DiscoveryContext, *, opened: bool
) -> Iterator[OtherBuild]:
    """The other back ends that the binaries link. With `opened`, also those that they name."""
    for title, pattern in context.tables.gpu_packages.back_ends.items():
        for path, binary in binaries.items():
            named = sorted(context.binaries.library_names(path)) if opened else []
            for name in (*binary.needed, *named) if binary else ():
                if re.match(pattern, name):
                    yield OtherBuild(title, f"{os.path.basename(path)} loads {unbundled_name(name)}")
