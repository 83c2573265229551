"""The names by which an installed build opens CUDA's libraries as it runs. They differ by release."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudadoctor.binaries.strings import first_text
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.distributions.requirements import declared_on
from cudadoctor.files import groups_in_file, matching, read_text
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.values import major_of

_VERSIONED = re.compile(r"lib\w+\.so(\.\d+)+")


def name_in_build(
    component: Component, opener: str | None, installed: InstalledFramework, context: DiscoveryContext
) -> str | None:
    """The library's name by the build's headers, the binary that opens it, or the bounds on its wheel."""
    usual = next(iter(component.file_names(None)), "")
    if not _VERSIONED.fullmatch(usual):
        return None
    stem = usual.partition(".so")[0]
    for record in installed.spec.sonames:
        for path in matching(*installed.placed(record.file)):
            if groups := groups_in_file(path, record.pattern.replace("{component}", component.name)):
                return f"{stem}.so.{groups[0]}"
    if opener and (name := _only_name(stem, opener, context)):
        return name
    major = _declared_major(component, installed, context)
    return f"{stem}.so.{major}" if major else None


def opened_for_work(path: str, context: DiscoveryContext) -> Iterator[tuple[Component, str]]:
    """The libraries for computing that a binary opens by exactly one name, and does not link."""
    binary = context.binaries.read(path)
    linked = {name.partition(".so")[0] for name in map(unbundled_name, binary.needed)} if binary else set()
    for stem in context.tables.gpu_packages.opens_for_work:
        name = None if stem in linked else _only_name(stem, path, context)
        component = context.copies.component_of(name) if name else None
        if name and component:
            yield component, name


def with_unversioned_openers(
    installed: Sequence[InstalledFramework], facts: Facts, context: DiscoveryContext
) -> Facts:
    """The facts with each package marked that asks for libcuda.so first, where that name leads to a stub."""
    if not (facts.driver.unversioned and facts.driver.unversioned.kind == "stub"):
        return facts
    name, frameworks = context.tables.host.driver.unversioned, []
    for entry, framework in zip(installed, facts.frameworks, strict=True):
        # A compiler keeps texts in the order of the code. A package with a probe has been read by us.
        binaries = {path: context.binaries.read(path) for path in framework.binaries if not entry.spec.probe}
        first = [
            first_text(path, each, rf"{re.escape(name)}[.\d]*(?=\0)")
            for path, each in binaries.items()
            if each
        ]
        frameworks.append(replace(framework, opens_unversioned_driver=True) if name in first else framework)
    return replace(facts, frameworks=tuple(frameworks))


def with_others_preloads(
    installed: Sequence[InstalledFramework], facts: Facts, context: DiscoveryContext
) -> Facts:
    """The facts with a package's unreachable wheels as notes, where one that brings it loads them for it."""
    frameworks = []
    for framework in facts.frameworks:
        in_wheels = [need for need in framework.needs if need.unreachable and need.installed]
        others = [entry for entry in installed if in_wheels and entry.framework.name != framework.name]
        if not any(_preloads_for(framework, entry.distributions[0], context) for entry in others):
            frameworks.append(framework)
            continue
        needs = [replace(need, severity="info") if need in in_wheels else need for need in framework.needs]
        steps = [
            replace(step, side_use=True) if any(need.name in step.detail for need in in_wheels) else step
            for step in framework.steps
        ]
        frameworks.append(replace(framework, needs=tuple(needs), steps=tuple(steps)))
    return replace(facts, frameworks=tuple(frameworks))


def _preloads_for(framework: Framework, other: Distribution, context: DiscoveryContext) -> bool:
    if not any(dependency.name == framework.package.name for dependency in other.dependencies):
        return False
    # Only the package's first modules run before it imports the other.
    start = context.packages.site_of(other).count(os.sep)
    paths = [path for path in other.all_files() if path.endswith(".py") and path.count(os.sep) == start + 2]
    return any(
        framework.module in text and re.search(context.tables.loads_wheels, text)
        for text in filter(None, map(read_text, paths))
    )


def unbundled_name(name: str) -> str:
    """A library's name without the checksum that auditwheel puts into it."""
    return re.sub(r"-[0-9a-f]{8,}", "", name)


def carries(installed: InstalledFramework, name: str) -> bool:
    """Whether the package has a copy of its own, which it may load in ways that we cannot see."""
    own = (os.path.basename(path) for owner in installed.own_packages for path in owner.files)
    return any(f"{unbundled_name(file)}.".startswith(f"{name}.") for file in own)


def _only_name(stem: str, path: str, context: DiscoveryContext) -> str | None:
    """None where the binary has other names too: it then takes whichever it finds."""
    names = [name for name in context.binaries.library_names(path) if name.startswith(f"{stem}.so")]
    return names[0] if len(names) == 1 and _VERSIONED.fullmatch(names[0]) else None


def _declared_major(
    component: Component, installed: InstalledFramework, context: DiscoveryContext
) -> int | None:
    """For a library that is released apart from the toolkit, the lowest major that the package allows.

    A build is made against its lower bound, and the upper one is often forgotten.
    """
    release = component.releases.get(major_of(installed.framework.cuda) or 0)
    if release is None or release.extra:
        return None
    majors: set[int | None] = set()
    for owner in installed.own_packages:
        requires = (owner.twin or owner).requires
        for dependency in declared_on(requires, [release.wheel], context.patient.environment):
            lower = (version for sign, version in dependency.bounds if sign in (">=", "==", "===", "~="))
            majors.update(map(major_of, lower))
    return majors.pop() if len(majors) == 1 else None
