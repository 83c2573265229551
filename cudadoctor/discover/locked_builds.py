"""The packages of a lock, and what each is built for: by its label, build string, name or requirements."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cudadoctor.distributions.locks.records import Locked
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Backend, Role
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import Build, FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, satisfies


class LockedPackages:
    def __init__(self, locked: Sequence[Locked], tables: CudaTables) -> None:
        self._tables = tables
        self.has_edges = any(entry.needs for entry in locked)
        dependents: dict[str, list[str]] = defaultdict(list)
        for entry in locked:
            for name in dict.fromkeys(entry.needs or ()):
                dependents[name].append(entry.name)
        self.entries = {
            Package(
                entry.name,
                entry.version,
                entry.manager,
                entry.file,
                entry.build,
                required_by=tuple(dependents.get(entry.name, ())),
                line=entry.line,
            ): entry
            for entry in locked
            if entry.version
        }
        self.all = list(self.entries)
        self._named = {package.name: package for package in reversed(self.all)}

    def named(self, name: str | None) -> Package | None:
        return self._named.get(name or "")

    def matching(self, patterns: Sequence[str]) -> list[Package]:
        pattern = re.compile("|".join(patterns))
        return [package for package in self.all if pattern.fullmatch(package.name)] if patterns else []

    def needed_by(self, askers: Iterable[Package]) -> list[Package]:
        """The packages that these require, directly or through CUDA's metapackage."""
        names = [name for asker in askers for name in self.entries[asker].needs or ()]
        metapackage = self.named(self._tables.packages.metapackage)
        if metapackage and metapackage.name in names:
            names += self.entries[metapackage].needs or ()
        return list(filter(None, map(self.named, names)))


class Sign(NamedTuple):
    backend: Backend
    version: str | None = None  # of CUDA or ROCm
    evidence: str | None = None
    role: Role | None = None


@dataclass
class LockedBuild:
    spec: FrameworkSpec
    own: Sequence[Package]  # its package, then its companions
    packages: LockedPackages
    environment: Environment
    tables: CudaTables

    @property
    def sign(self) -> Sign:
        """Its build: the first sign's backend, with the version of the first that agrees and has one."""
        signs = [*self._labels(), *self._markers(), *self._names(), *self._implied(), *self._last_marker()]
        first = next((sign for sign in signs if sign.backend != "unknown" or sign.evidence), Sign("unknown"))
        alike = [sign for sign in signs if sign.backend == first.backend]
        exact = next((sign for sign in alike if sign.version), first)
        return exact._replace(role=next((sign.role for sign in alike if sign.role), None))

    @property
    def architectures(self) -> tuple[int, ...]:
        """The build's GPU architectures, on x86_64 only: some rows for Arm list just a part."""
        row = self._row(self.spec, self.own[0].version, self._label)
        return row.architectures if row and self.environment.machine == "x86_64" else ()

    @property
    def _label(self) -> str:
        """The build's label, such as cu124: from its version, or from its maker's index in the file."""
        package = self.own[0]
        maker = self.tables.framework(self.spec.extends if self.spec.pairs else self.spec.name)
        if "+" in package.version or maker is None or not any(row.index for row in maker.builds):
            return package.version.partition("+")[2]
        version = self._parent_series or package.version
        for index in self.packages.entries[package].indexes:
            label = index.rstrip("/").rpartition("/")[2]
            rows = [row for row in maker.builds if row.index and row.index.endswith(f"/{label}")]
            is_label = any(
                re.fullmatch(pattern, label) for pattern in self.tables.build_names.labels.values()
            )
            if is_label and (not rows or any(satisfies(version, row.available) for row in rows)):
                return label
        return ""

    @property
    def _parent_series(self) -> str | None:
        """The first series of its framework that this release of an add-on was made for."""
        version = self.own[0].version
        return next(
            (series for series, own in self.spec.pairs.items() if satisfies(version, f"=={own}")), None
        )

    def _labels(self) -> Iterator[Sign]:
        names = self.tables.build_names
        for package in self.own:
            label = self._label if package is self.own[0] else package.version.partition("+")[2]
            known = list(
                _signs(names.labels, label, f"{package.name} {package.version.partition('+')[0]}+{label}")
            )
            # Any other label marks a vendor's build, of which the tables know nothing.
            yield from known or ([Sign("unknown", evidence=package.label)] if label else [])
            yield from _signs(names.conda_builds, package.build, f"{package.label} {package.build}")

    def _markers(self) -> Iterator[Sign]:
        for marker in self.spec.build:
            if marker.file or not satisfies(self.own[0].version, marker.versions):
                continue
            for package in (self.own[0], *reversed(self.own[1:])):
                by_build = marker.conda_build and re.search(marker.conda_build, package.build)
                if match := by_build or (marker.pattern and re.match(marker.pattern, package.name)):
                    version = match[1] if match.groups() else marker.version
                    yield Sign(
                        marker.backend, version, f"{package.label} {package.build}".strip(), marker.role
                    )

    def _names(self) -> Iterator[Sign]:
        for package in self.own:
            yield from _signs(self.tables.build_names.packages, package.name, package.label)

    def _implied(self) -> Iterator[Sign]:
        package = self.own[0]
        needed = self.packages.needed_by(self.own)
        if package.manager == "conda":
            is_tied = self.spec.cuda_from or (self.spec.role == "gpu" and not self.packages.has_edges)
            for pin in filter(None, map(self.packages.named, self.tables.packages.conda_pins)):
                if pin in needed or (is_tied and not self.spec.extends):
                    yield Sign("cuda", str(major_of(pin.version)), pin.label)
            return
        if self.spec.plain_release and not self._label:
            yield Sign(self.spec.plain_release, None, f"the release of {package.label} for this platform")
        if self.spec.extends:
            yield from self._of_paired_framework()
            return
        yield from self._of_wheels(needed, "cudart", minor=True)
        for component in self.spec.cuda_from:
            yield from self._of_wheels(self.packages.all, component, minor=False)
        if row := self._row(self.spec, package.version, ""):
            yield Sign("cuda", str(major_of(row.cuda)), f"the release of {package.label} on PyPI")
        majors = {self.tables.wheel_major(wheel.name): wheel for wheel in needed}
        majors.pop(None, None)
        if len(majors) == 1:
            yield from (
                Sign("cuda", str(major), f"it requires {wheel.label}") for major, wheel in majors.items()
            )

    def _of_wheels(self, packages: Sequence[Package], component: str, *, minor: bool) -> Iterator[Sign]:
        for major, release in sorted(self.tables.components[component].releases.items(), reverse=True):
            for wheel in (candidate for candidate in packages if candidate.name == release.wheel):
                yield Sign(
                    "cuda", minor_series(wheel.version) if minor else str(major), f"it loads {wheel.label}"
                )

    def _of_paired_framework(self) -> Iterator[Sign]:
        """An add-on's CUDA on PyPI, which is that of the framework's release that it came out with."""
        parent, series = self.tables.framework(self.spec.extends), self._parent_series
        row = self._row(parent, series, "") if parent and series else None
        if row and self.spec.build[-1].backend == "unknown":
            yield Sign("cuda", str(major_of(row.cuda)), f"the release of {self.own[0].label} on PyPI")

    def _row(self, spec: FrameworkSpec, version: str, label: str) -> Build | None:
        """The one row of `builds` that installs this very package."""
        package, environment = self.own[0], self.environment
        extras, rows = set(self.packages.entries[package].extras), []
        for row in spec.builds:
            wanted = Dependency(row.install[0].format(version="0"))
            is_package = spec is not self.spec or wanted.name == package.name
            is_here = environment.machine in (row.machines or ["x86_64"]) and environment.platform in (
                row.platforms or ["linux"]
            )
            is_index = (row.index or "").rpartition("/")[2] == label
            if row.manager == package.manager and is_package and is_here and is_index:
                rows += [(row, set(wanted.extras))] if satisfies(version, row.available) else []
        # Rows that differ only by an extra, as jax[cuda12] does, need that extra to be asked for.
        has_variants = len({row.install for row in spec.builds if row.manager == "pip"}) > 1 and all(
            wanted for _, wanted in rows
        )
        if has_variants and package.name == spec.name:
            rows = [(row, wanted) for row, wanted in rows if wanted & extras]
        return rows[0][0] if len(rows) == 1 else None

    def _last_marker(self) -> Iterator[Sign]:
        """The sign that holds where no file's marker does. Of a conda build, the lock cannot tell that."""
        for marker in self.spec.build:
            is_plain = not (marker.file or marker.pattern or marker.conda_build)
            if is_plain and satisfies(self.own[0].version, marker.versions):
                if self.own[0].manager == "pip" or marker.backend in ("cuda", "any"):
                    yield Sign(marker.backend, marker.version, None, marker.role)
                return


def _signs(patterns: Mapping[Backend, str], text: str, evidence: str) -> Iterator[Sign]:
    for backend, pattern in patterns.items():
        if match := re.search(pattern, text):
            digits = (match[1] if match.groups() else None) or ""
            version = f"{digits[:2]}.{digits[2:]}" if len(digits) == 3 and digits.isdigit() else digits
            yield Sign(backend, version or None, evidence)
