"""Recorded files that are gone, empty or cut short.

Frameworks and CUDA's own packages are looked at, and any other whose file a framework asked for. Of those,
only the libraries and tools count. A framework's Python files are added where its live test failed or an
essential file is lost. Sizes are compared, not hashes, since hashing gigabytes would take longer than the
whole check.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution, Recorded
from cudadoctor.files import size_of
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Damage
from cudadoctor.model.paths import stem_of

# What images are slimmed of, without harm.
_DISPENSABLE = {"test", "tests", "doc", "docs", "example", "examples", "__pycache__", "stubs"}
_MOST_FILES = 2


def find_damage(
    installed: Sequence[InstalledFramework], frameworks: Sequence[Framework], context: DiscoveryContext
) -> Iterator[Damage]:
    if not frameworks:
        return
    framework_of: dict[Distribution, Framework] = {}
    for entry, framework in zip(installed, frameworks, strict=True):
        framework_of |= dict.fromkeys(entry.all_packages, framework)
    suspects = set(_suspects(frameworks))
    for distribution in context.packages.all:
        name = distribution.name
        if distribution in framework_of or name in suspects or context.tables.is_infrastructure(name):
            damage = _damage(distribution, framework_of.get(distribution), frameworks, context)
            if damage:
                yield damage


def _suspects(frameworks: Sequence[Framework]) -> Iterator[str]:
    for framework in frameworks:
        for need in framework.needs:
            owner = need.found.owner if need.found and need.load_error else need.recorded_by
            if owner:
                yield owner.name
        for step in framework.steps:
            if step.blame:
                yield from step.blame.packages


def _damage(
    distribution: Distribution,
    own: Framework | None,
    frameworks: Sequence[Framework],
    context: DiscoveryContext,
) -> Damage | None:
    states = {}
    for path, recorded in _files_to_check(distribution, own, frameworks).items():
        if state := _state(path, recorded, context):
            states[path] = state

    files, users = [], []  # the files that a framework needs come first
    for framework in frameworks:
        vital = _vital(framework, distribution, states, is_own=framework is own)
        if vital:
            files += vital
            users.append(framework.name)
    files += [path for path in states if not _is_dispensable(path, distribution)]
    files = list(dict.fromkeys(files))
    if not files:
        return None
    shown = tuple(os.path.relpath(path, distribution.package.location) for path in files[:_MOST_FILES])
    return Damage(distribution.package, shown, states[files[0]], len(files), tuple(users))


def _files_to_check(
    distribution: Distribution, own: Framework | None, frameworks: Sequence[Framework]
) -> dict[str, Recorded]:
    files = dict(distribution.files)
    users = [framework for framework in frameworks if framework is own or _blames(framework, distribution)]
    lost = [
        path for user in users for path in user.binaries if path not in files and not os.path.exists(path)
    ]
    has_failed = bool(own and own.failed)
    if lost or has_failed:
        for path, recorded in distribution.all_files().items():
            if path in lost or (has_failed and path.endswith(".py")):
                files[path] = recorded
    return files


def _blames(framework: Framework, distribution: Distribution) -> bool:
    return any(step.blame and distribution.name in step.blame.packages for step in framework.steps)


def _state(path: str, recorded: Recorded, context: DiscoveryContext) -> str | None:
    size = size_of(path)
    if size is None:
        return "gone"
    if recorded.size is None or size >= recorded.size:
        return None
    if size == 0:
        return "empty"
    # A smaller file may be stripped, patched, or another package's.
    if any(owner.files[path].size == size for owner in context.packages.owners.get(path, ())):
        return None
    binary = context.binaries.read(path)
    return "cut short" if path.endswith(".bc") or (binary and not binary.complete) else None


def _vital(
    framework: Framework, distribution: Distribution, damaged: Collection[str], *, is_own: bool
) -> list[str]:
    """The damaged files that this framework cannot do without."""
    vital = [path for path in framework.binaries if path in damaged]
    for need in framework.needs:
        if need.found and need.found.path in damaged:
            vital.append(need.found.path)
        elif need.recorded_by == distribution.package and (need.found is None or need.other_major):
            vital += [path for path in damaged if stem_of(path) == stem_of(need.name)]
    if is_own and framework.failed:
        errors = " ".join(step.detail for step in framework.steps)
        modules = [
            path for path in damaged if path.endswith(".py") and not _is_dispensable(path, distribution)
        ]
        vital += [path for path in modules if _module_name(path) in errors]
    # A package that looks for its library itself fails in words of its own.
    unexplained = [step for step in framework.steps if step.failed and step.blame and not step.blame.kind]
    if unexplained and not vital and (is_own or _blames(framework, distribution)):
        vital = [
            path for path in damaged if path in distribution.files and not _is_dispensable(path, distribution)
        ]
    return vital


def _is_dispensable(path: str, distribution: Distribution) -> bool:
    """Whether it lies among the package's tests or the like. Folders above the package do not count."""
    folders = os.path.relpath(path, distribution.package.location).split(os.sep)[:-1]
    return not _DISPENSABLE.isdisjoint(folders)


def _module_name(path: str) -> str:
    return os.path.basename(path.removesuffix(".py").removesuffix(os.sep + "__init__"))
