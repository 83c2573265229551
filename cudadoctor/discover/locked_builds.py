"""The packages of a lock, and what each is built for: by its label, build string, name or requirements."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cudadoctor.distributions.locks.records import Locked
from cudadoctor.distributions.requirements import Dependency, written_name
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.frameworks import Backend, Role
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.frameworks import Build, FrameworkSpec
from cudadoctor.model.values import major_of, minor_series, satisfies


class LockedPackages:
    def __init__(self, locked: Sequence[Locked], tables: CudaTables) -> None:
        self._tables = tables
        # No verdict may depend on the order of the file's lines.
        locked = sorted(
            _installed(locked, tables), key=lambda entry: (entry.name, entry.manager, entry.version)
        )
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
                requires=tables.pins_of(entry.name, entry.version) if entry.manager == "pip" else (),
                required_by=tuple(dependents.get(entry.name, ())),
                line=entry.line,
                from_makers=bool(self.labels_offered(entry)),
            ): entry
            for entry in locked
            if entry.version
        }
        self.all = list(self.entries)
        self._named = {package.name: package for package in reversed(self.all)}

    def named(self, name: str | None) -> Package | None:
        return self._named.get(name or "")

    def exactly(self, name: str) -> Package | None:
        """The package, if the file gives its whole version."""
        package = self.named(name)
        return package if package and "*" not in package.version else None

    def of_conda(self, names: Iterable[str]) -> list[Package]:
        return [package for package in map(self.named, names) if package and package.manager == "conda"]

    def labels_offered(self, entry: Locked) -> list[str]:
        """The labels that its indexes and pages are named for. An installer prefers the first."""
        return sorted(filter(None, map(self._label_of, (*entry.indexes, *entry.links))), reverse=True)

    def may_be_any_build(self, package: Package) -> bool:
        """Whether a page of links, which cannot be read offline, may offer another build than PyPI's."""
        pages = self._tables.build_names.add_on_pages
        return any(
            not (self._label_of(link) or re.search(pages, link)) for link in self.entries[package].links
        )

    def _label_of(self, address: str) -> str | None:
        names = self._tables.build_names
        folder = re.search(names.folder, address)
        is_label = folder and any(re.fullmatch(pattern, folder[1]) for pattern in names.labels.values())
        return folder[1] if folder and is_label else None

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


def _installed(locked: Sequence[Locked], tables: CudaTables) -> list[Locked]:
    """The entries, less the constraints on what none of the others is known to require."""
    constraints = {entry.name: entry for entry in locked if entry.is_constraint}
    taken = [entry for entry in locked if not entry.is_constraint]
    for entry in taken if constraints else ():
        names = [*map(written_name, tables.pins_of(entry.name, entry.version)), *(entry.needs or ())]
        taken += [constraints.pop(name) for name in dict.fromkeys(names) if name in constraints]
    return taken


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
        row = (
            self._row(self.spec, self.own[0].version, self.label) if self.label or self.is_from_pypi else None
        )
        return row.architectures if row and self.environment.machine == "x86_64" else ()

    @property
    def label(self) -> str:
        """The build's label, such as cu124: from its version, or from its maker's index in the file."""
        package = self.own[0]
        if "+" in package.version or self._maker is None:
            return package.version.partition("+")[2]
        version = self._parent_series or package.version
        for label in self.packages.labels_offered(self.packages.entries[package]):
            rows = [row for row in self._maker.builds if row.index and row.index.endswith(f"/{label}")]
            if not rows or any(satisfies(version, row.available) for row in rows):
                return label
        return ""

    @property
    def _maker(self) -> FrameworkSpec | None:
        """The framework whose makers' index has builds of this package."""
        maker = self.tables.framework(self.spec.extends if self.spec.pairs else self.spec.name)
        return maker if maker and any(row.index for row in maker.builds) else None

    @property
    def is_from_pypi(self) -> bool:
        return not (self.label or (self._maker and self.packages.may_be_any_build(self.own[0])))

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
            label = self.label if package is self.own[0] else package.version.partition("+")[2]
            known = list(
                _signs(names.labels, label, f"{package.name} {package.version.partition('+')[0]}+{label}")
            )
            # Any other label marks a vendor's build, of which the tables know nothing.
            yield from known or ([Sign("unknown", evidence=package.label)] if label else [])
            yield from _signs(
                names.conda_builds, package.build.replace("*", "_"), f"{package.label} {package.build}"
            )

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
            yield from self._of_conda(needed)
            return
        if not (self.label or self.is_from_pypi):
            yield from self._of_wheels(needed, "cudart", minor=True)
            return
        if self.spec.plain_release and not self.label:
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

    def _of_conda(self, needed: Sequence[Package]) -> Iterator[Sign]:
        spec, packages = self.spec, self.packages
        choosing = {**spec.conda_switches, **spec.conda_metapackages}
        for package in sorted(
            packages.of_conda(choosing), key=lambda package: choosing[package.name] != "cpu"
        ):
            backend = choosing[package.name]
            is_cudas = backend == "cuda" and package.name in spec.conda_switches
            if backend != "unknown":
                yield Sign(
                    backend, self._lowest_major(package) if is_cudas else None, f"the file has {package.name}"
                )
        # Where the solver has yet to choose the build, it follows the CUDA that the file asks for.
        is_open = not self.own[0].build or "*" in self.own[0].build
        follows = spec.role == "gpu" or (is_open and spec.role == "either")
        is_tied = not spec.extends and (spec.cuda_from or (follows and not packages.has_edges))
        table = self.tables.packages
        for pin in packages.of_conda(table.conda_releases if is_open else table.conda_pins):
            if (pin in needed or is_tied) and (major := self._lowest_major(pin)):
                yield Sign("cuda", major, pin.label)

    def _lowest_major(self, package: Package) -> str | None:
        major = major_of(package.version) or major_of(self.packages.entries[package].at_least)
        return str(major) if major else None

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
