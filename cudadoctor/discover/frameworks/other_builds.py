"""What a package that is meant for the GPU is built for, where its binaries show no way to CUDA."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain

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
from cudadoctor.model.facts.roles import gpu_frameworks

_Binaries = dict[str, SharedObject | None]  # by path; None for one that cannot be read
_CPU = "the CPU alone"


def with_other_builds(
    installed: Sequence[InstalledFramework], facts: Facts, context: DiscoveryContext
) -> Facts:
    if facts.environment.platform == "win32":
        return facts  # a DLL's texts are not read
    frameworks, in_use = [], gpu_frameworks(facts)
    for entry, framework in zip(installed, facts.frameworks, strict=True):
        is_named = framework.name in facts.check_for
        is_the_only_one = in_use == {framework.name} and framework.known
        is_open = (is_named or is_the_only_one) and framework.backend in ("any", "other", "unknown")
        other = _other_build(entry, framework, facts, context) if is_open else None
        # Unasked, another back end is as good as CUDA.
        other = other if is_named or (other and other.built_for == _CPU) else None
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
            return next(_linked_back_ends(own, context), said)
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
    found = chain(_linked_back_ends(own | theirs, context), _named_back_ends(own, context))
    plain = OtherBuild(_CPU, "none of its binaries holds GPU code, or links or names a CUDA library")
    return next(found, plain if own else None)


def _binaries_of(owners: Sequence[Distribution], context: DiscoveryContext) -> _Binaries:
    paths = (path for owner in owners for path in owner.files if context.binaries.is_binary(path))
    return {path: context.binaries.read(path) for path in paths}


def _dependencies(owners: Sequence[Distribution], context: DiscoveryContext) -> list[Distribution]:
    """Those that are installed, whichever extra asks for them."""
    named = (context.packages.named(each.name) for owner in owners for each in owner.dependencies)
    return [other for other in dict.fromkeys(named) if other and other not in owners]


def _reach_cuda(binaries: _Binaries, context: DiscoveryContext) -> bool:
    for path, binary in binaries.items():
        if binary is None:
            continue
        # Without its sections, what it opens as it runs cannot be told.
        if fatbin.SECTION in binary.sections or ".text" not in binary.sections:
            return True
        names = (*binary.needed, *context.binaries.library_names(path))
        if any(re.match(context.tables.gpu_packages.cuda_libraries, name) for name in names):
            return True
        if any(
            re.search("[_-]cuda", name) for name in binary.needed
        ):  # a framework's, as libtorch_cuda.so is
            return True
    return False


def _python_reaches_cuda(owners: Sequence[Distribution], context: DiscoveryContext) -> bool:
    signs = re.compile(context.tables.gpu_packages.python_signs)
    files = (file for owner in owners for file in owner.all_files() if file.endswith(".py"))
    return any(signs.search(read_text(file) or "") for file in files)


def _linked_back_ends(binaries: _Binaries, context: DiscoveryContext) -> Iterator[OtherBuild]:
    for path, binary in binaries.items():
        for title, pattern in context.tables.gpu_packages.back_ends.items():
            for name in filter(re.compile(pattern).match, binary.needed if binary else ()):
                yield OtherBuild(title, f"{os.path.basename(path)} links {unbundled_name(name)}")


def _named_back_ends(binaries: _Binaries, context: DiscoveryContext) -> Iterator[OtherBuild]:
    for path, binary in binaries.items():
        for title, pattern in context.tables.gpu_packages.back_ends.items():
            if binary and (text := first_text(path, binary, pattern)):
                yield OtherBuild(title, f"{os.path.basename(path)} names {text}, and no CUDA library")
