"""Every toolkit and every copy of a component here, with the owner, version and CUDA major that files tell.

A version comes from the first of these that has one: the package that carries the file, its headers or
its real file name, and the toolkit around it. Where only running it would tell, versions.py asks.
"""

from __future__ import annotations

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

from msgspec.structs import replace

from cudadoctor.binaries.reader import BinaryReader
from cudadoctor.discover import sysroot
from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.loader.base import is_in_stubs
from cudadoctor.distributions.metadata import pip_distribution
from cudadoctor.files import RealPaths, matching, names_in, read_text, size_of
from cudadoctor.model.facts.environment import path_entries
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.facts.packages import Package
from cudadoctor.model.tables.cuda import Component, CudaTables, ToolkitTable
from cudadoctor.model.values import major_of


class Copies:
    def __init__(
        self,
        tables: CudaTables,
        packages: InstalledPackages,
        binaries: BinaryReader,
        toolkits: Sequence[Toolkit],
        path_folders: Sequence[str],  # those that a variable puts on the loader's path
    ) -> None:
        self._tables, self._packages, self.binaries = tables, packages, binaries
        self._toolkits, self._path_folders = toolkits, path_folders
        self.real = RealPaths()
        self.component_of = cache(tables.component_of)
        self.describe = cache(self._describe)
        self.paths_of = cache(self._paths_of)
        self._matching = cache(matching)

    @cached_property
    def recorded(self) -> dict[str, list[str]]:
        """The paths that packages record, whether or not they are there, by file name."""
        paths = defaultdict(list)
        for path in self._packages.owners:
            paths[os.path.basename(path)].append(path)
        return dict(paths)

    def recorded_as(self, is_wanted: Callable[[str], object]) -> list[str]:
        """The recorded paths whose file name passes the test."""
        wanted = []
        for name, paths in self.recorded.items():
            if is_wanted(name):
                wanted += paths
        return wanted

    def major_by_name(self, name: str) -> int | None:
        """The CUDA major that a file name tells, where only one major has a file of this name."""
        component = self.component_of(name)
        if component is None or not component.version_call:
            return None  # such as NVVM, which is libnvvm.so.4 in every toolkit
        majors = [major for major, release in component.releases.items() if release.file == name]
        return majors[0] if len(majors) == 1 else None

    def _paths_of(self, component_name: str) -> tuple[str, ...]:
        """The path of every copy of the component, the environment's own first."""
        component = self._tables.components[component_name]
        is_one = re.compile(component.pattern).match
        paths = [path for path in self.recorded_as(is_one) if not is_in_stubs(path)]
        paths += [path for name, path in self._on_path if is_one(name)]
        for toolkit in self._toolkits:
            for pattern in component.toolkit:
                for folder in self._matching(toolkit.root, pattern):
                    paths += [os.path.join(folder, name) for name in names_in(folder) if is_one(name)]
        distinct = dict.fromkeys(map(self.real.file, paths))
        return tuple(filter(os.path.isfile, distinct))

    @cached_property
    def _on_path(self) -> list[tuple[str, str]]:
        files = []
        for folder in self._path_folders:
            files += [(name, os.path.join(folder, name)) for name in names_in(folder)]
        return files

    def _describe(self, path: str, reported_version: str | None = None) -> LocatedFile:
        owner = self._packages.owner(path)
        copy = LocatedFile(path, size_of(path) or 0, owner.package if owner else None)
        component = self.component_of(os.path.basename(path))
        if component is None:
            return copy
        carrier = copy.owner or _outside_wheel(copy, component)
        root = _toolkit_root(path, component)
        version = reported_version or self._version(path, component, carrier, root)
        copy = replace(copy, version=version, root=root)
        return replace(copy, cuda_major=self._cuda_major(copy, component, carrier))

    def _version(
        self, path: str, component: Component, carrier: Package | None, root: str | None
    ) -> str | None:
        if carrier and self._tables.is_infrastructure(carrier.name):
            is_whole_toolkit = carrier.name in self._tables.packages.conda_toolkits.values()
            if component.toolkit_version or not is_whole_toolkit:
                return carrier.version
        if component.kind == "headers":
            return headers_version(os.path.dirname(path))
        if component.kind == "tool":
            return None
        numbers = os.path.basename(os.path.realpath(path)).partition(".so.")[2]
        # NVVM's file name carries its own interface version, 4.0.0, and not the toolkit's.
        if "." in numbers and (not component.toolkit_version or major_of(numbers) in component.releases):
            return numbers
        return toolkit_version(root) if root and component.toolkit_version else None

    def _cuda_major(self, copy: LocatedFile, component: Component, carrier: Package | None) -> int | None:
        if major := self.major_by_name(copy.name):
            return major
        if component.toolkit_version and copy.version:
            return major_of(copy.version)
        if carrier and carrier.manager == "pip":
            return self._tables.wheel_major(carrier.name)
        pin = self.conda_pin if carrier else None
        if pin:
            return major_of(pin.version)
        binary = self.binaries.read(copy.path)
        linked = binary.needed if binary else ()
        for name in linked:
            if major := self.major_by_name(name):
                return major
        return major_of(toolkit_version(copy.root)) if copy.root else None

    @cached_property
    def conda_pin(self) -> Package | None:
        """The conda package whose version is the environment's CUDA release."""
        for name in self._tables.packages.conda_pins:
            if pin := self._packages.named(name):
                return pin.package
        return None


def _outside_wheel(copy: LocatedFile, component: Component) -> Package | None:
    """The wheel that holds the file in some other environment, as when that one's folder is on the path."""
    places = [
        (release.wheel, folder) for release in component.releases.values() for folder in release.folders
    ]
    for name, folder in places:
        site = copy.folder.removesuffix(os.sep + os.path.normpath(folder))
        if not name or site == copy.folder:
            continue
        for record in matching(site, f"{name.replace('-', '_')}-*.dist-info"):
            wheel = pip_distribution(*os.path.split(record))
            if copy.path in wheel.files and wheel.files[copy.path].size == copy.size:
                return wheel.package
    return None


def _toolkit_root(path: str, component: Component) -> str | None:
    folder = os.path.dirname(path).replace(os.sep, "/")
    for layout in sorted(component.toolkit, key=len, reverse=True):
        if match := re.fullmatch(f"(.+)/{layout.replace('*', '[^/]+')}", folder):
            return os.path.normpath(match[1])
    return None


def find_toolkits(patient: Patient, table: ToolkitTable) -> tuple[Toolkit, ...]:
    toolkits: dict[str, Toolkit] = {}
    for origin, roots in _toolkit_candidates(patient, table):
        for root in roots:
            real = os.path.realpath(root)
            if real in toolkits or not os.path.isdir(real):
                continue
            if any(matching(real, sign) for sign in table.signs):
                nvcc = shutil.which("nvcc", path=os.path.join(root, "bin"))
                toolkits[real] = Toolkit(root, origin, toolkit_version(root), nvcc)
    return tuple(toolkits.values())


def nvcc_root(patient: Patient) -> str | None:
    nvcc = shutil.which("nvcc", path=patient.variables.get("PATH"))
    return nvcc and os.path.dirname(os.path.dirname(nvcc))


def toolkit_version(root: str) -> str | None:
    record = read_text(os.path.join(root, "version.json")) or ""
    if match := re.search(r'"cuda" *: *\{[^}]*"version" *: *"(\d+\.\d+)', record):
        return match[1]
    for folder in (os.path.join(root, "include"), *matching(root, "targets/*/include")):
        if version := headers_version(folder):
            return version
    return None


def headers_version(folder: str) -> str | None:
    text = read_text(os.path.join(folder, "cuda_runtime_api.h"), 16384) or ""
    match = re.search(r"#define +CUDART_VERSION +(\d{4,5})\b", text)
    return match and f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}"


def _toolkit_candidates(patient: Patient, table: ToolkitTable) -> Iterator[tuple[str, list[str]]]:
    """Each origin, with the folders there that may be toolkits."""
    environment, on_windows = patient.environment, patient.environment.platform == "win32"
    if environment.kind == "conda":
        yield "conda", [os.path.join(environment.prefix, "Library") if on_windows else environment.prefix]
    for site in environment.site_packages:
        for pattern in table.in_wheels:
            yield "wheels", matching(site, pattern)
    for name in table.variables:
        # People append to these as they do to PATH, which no package understands.
        yield name, list(filter(None, path_entries(name, patient.variables.get(name), environment.platform)))
    if on_windows:
        yield "system", matching(patient.variables.get("PROGRAMFILES", ""), table.under_program_files)
    else:
        for pattern in table.system:
            yield "system", [sysroot.located(path) for path in sysroot.paths(pattern)]
    if root := nvcc_root(patient):
        yield "PATH", [root]
    yield "Debian", [sysroot.located(table.debian)]
