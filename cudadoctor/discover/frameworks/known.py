"""Which installed packages have a file in rules/frameworks, and what each was built for."""

from __future__ import annotations

import dataclasses
import fnmatch
import mmap
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import matching, open_regular, read_text
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.tables.frameworks import BuildMarker, FrameworkSpec
from cudadoctor.model.values import major_of, satisfies


@dataclass(frozen=True)
class InstalledFramework:
    """A framework before its libraries are examined."""

    framework: Framework
    profile: FrameworkSpec
    installed: tuple[Distribution, ...]  # its package, then the other variants that share its folder
    folder: str  # the entry of sys.path that holds its module
    companions: tuple[Distribution, ...] = ()

    @property
    def starts_from(self) -> str | None:
        """The framework whose libraries are loaded before its own."""
        profile = self.profile
        source = (
            read_text(os.path.join(self.folder, profile.module, "__init__.py")) if profile.imports else None
        )
        is_lazy = profile.imports_unless and profile.imports_unless in (source or "")
        return profile.extends or (None if is_lazy else profile.imports)

    def own_files(self, pattern: str) -> list[str]:
        """Those on disk, and those that are only recorded."""
        pattern = pattern.replace("{major}", str(major_of(self.framework.cuda) or "*")).replace("/", os.sep)
        whole = os.path.join(self.folder.replace("[", "[[]"), pattern)
        owners = (self.installed[0], *self.companions)
        recorded = [path for owner in owners for path in fnmatch.filter(owner.files, whole)]
        return sorted({*matching(self.folder, pattern), *recorded})


def known_candidates(context: DiscoveryContext) -> Iterator[InstalledFramework]:
    for profile in context.tables.profiles:
        pattern = re.compile("|".join(profile.packages))
        variants = [
            installed
            for installed in context.inventory.installed
            if (
                pattern.fullmatch(installed.package.name)
                if installed.package.manager == "pip"
                else installed.package.name in profile.conda and (installed.files or installed.dist_infos)
            )
        ]
        if variants and not (profile.unless and context.inventory.named(profile.unless)):
            yield _candidate(profile, variants, context)


def _candidate(
    profile: FrameworkSpec, variants: list[Distribution], context: DiscoveryContext
) -> InstalledFramework:
    environment = context.patient.environment
    holders = (
        f for f in environment.sys_path if os.path.isfile(os.path.join(f, profile.module, "__init__.py"))
    )
    folder = next(holders, None) or site_of(variants[0], context)
    here = [variant for variant in variants if site_of(variant, context) == folder]
    winner = max(here or variants[:1], key=Distribution.share_on_disk)
    names = re.compile("|".join(profile.companions))
    companions = [
        i for i in context.inventory.installed if profile.companions and names.fullmatch(i.package.name)
    ]
    framework = Framework(
        name=profile.name,
        package=replace(winner.package, requires=winner.requires),
        module=profile.module,
        backend="unknown",
        role=profile.role,
        extends=profile.extends,
        variants=tuple(dict.fromkeys(i.package.name for i in (*variants, *companions))),
        compiler=profile.compiler,
        opens_unversioned_driver=profile.opens_unversioned_driver,
    )
    if not profile.ptx_when or context.patient.variables.get(profile.ptx_when, "0") not in ("", "0"):
        framework = replace(framework, ptx_from=profile.ptx_from)
    own = next((v for v in variants if site_of(v, context) in environment.site_packages), None)
    if own and (place := context.patient.outside_entry(folder)):
        framework = replace(framework, displaces=own.package, imported_through=place)
    others = [variant for variant in here if variant is not winner]
    candidate = InstalledFramework(framework, profile, (winner, *others), folder, tuple(companions))
    return dataclasses.replace(candidate, framework=_with_build(candidate))


def site_of(installed: Distribution, context: DiscoveryContext) -> str:
    is_pip = installed.package.manager == "pip"
    return installed.package.location if is_pip else context.patient.environment.site_packages[0]


def _with_build(candidate: InstalledFramework) -> Framework:
    framework = candidate.framework
    for sign in candidate.profile.build:
        if satisfies(framework.version, sign.versions) and (seen := _read_sign(sign, candidate)):
            evidence, version = seen
            return replace(
                framework,
                backend=sign.backend,
                role=sign.role or framework.role,
                cuda=version or sign.version if sign.backend == "cuda" else None,
                rocm=version or sign.version if sign.backend == "rocm" else None,
                build_evidence=evidence or None,
            )
    return framework


def _read_sign(sign: BuildMarker, candidate: InstalledFramework) -> tuple[str, str | None] | None:
    """Where the sign was seen, and the version that it gives."""
    if sign.file:
        for path in matching(candidate.folder, sign.file):
            if groups := _search_file(path, sign.pattern or "."):
                return os.path.relpath(path, candidate.folder), groups[-1] if len(groups) > 1 else None
        return None
    if sign.pattern:
        # Of plug-ins for two CUDA majors, the newer is used.
        for package in (i.package for i in (*candidate.installed, *reversed(candidate.companions))):
            if match := re.match(sign.pattern, package.name):
                return package.label, next(iter(match.groups()), None)
        return None
    return "", None


def _search_file(path: str, pattern: str) -> list[str]:
    """The match and its groups."""
    try:
        with open_regular(path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            match = re.search(pattern.encode(), content)
            return (
                [group.decode(errors="replace") for group in (match[0], *match.groups()) if group]
                if match
                else []
            )
    except (OSError, ValueError):
        return []
