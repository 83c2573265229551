"""Every copy of a component on this machine, with its owner, version and CUDA major."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from cudadoctor.discover.environment.installed import InstalledPackages
from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.libraries.toolkits import headers_version, toolkit_version
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.discover.probing import Prober
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import matching, names_in, size_of
from cudadoctor.model.facts.libraries import LocatedFile, Toolkit
from cudadoctor.model.tables.cuda import Component
from cudadoctor.model.values import major_of, release

_SECONDS = 20


class Copies:
    def __init__(
        self,
        patient: Patient,
        inventory: InstalledPackages,
        toolkits: tuple[Toolkit, ...],
        loader: GlibcLoader,
        prober: Prober,
    ) -> None:
        self._patient, self._inventory, self._toolkits = patient, inventory, toolkits
        self._loader, self._prober = loader, prober
        self.component_of = cache(inventory.tables.component_of)
        self.describe = cache(self._describe)
        self.of = cache(self._of)
        self.asked_version = cache(self._asked_version)
        self._matching = cache(matching)

    @cached_property
    def recorded(self) -> dict[str, list[str]]:
        """The paths that packages record, whether or not they are there, by file name."""
        paths = defaultdict(list)
        for path in self._inventory.owners:
            paths[os.path.basename(path)].append(path)
        return dict(paths)

    @cached_property
    def _on_path(self) -> list[str]:
        folders = [place.folder for place in self._loader.places(None) if place.variable]
        return [os.path.join(folder, name) for folder in folders for name in names_in(folder)]

    def _of(self, component_name: str) -> tuple[LocatedFile, ...]:
        """The environment's own come first. Several names for one file count once, by the shortest."""
        component = self._inventory.tables.components[component_name]
        paths = (self._loader.real.file(path) for path in self._candidates(component))
        return tuple(self.describe(path) for path in dict.fromkeys(paths) if os.path.isfile(path))

    def _candidates(self, component: Component) -> Iterator[str]:
        is_one = re.compile(component.pattern).match
        for name, paths in self.recorded.items():
            if is_one(name):
                yield from (path for path in paths if f"{os.sep}stubs{os.sep}" not in path)
        yield from (path for path in self._on_path if is_one(os.path.basename(path)))
        for toolkit in self._toolkits:
            for folder in (f for pattern in component.toolkit for f in self._matching(toolkit.root, pattern)):
                yield from (os.path.join(folder, name) for name in names_in(folder) if is_one(name))

    def _describe(self, path: str) -> LocatedFile:
        owner = self._inventory.owner(path)
        component = self.component_of(os.path.basename(path))
        if component is None:
            return LocatedFile(path, size_of(path) or 0, owner.package if owner else None)
        root = _toolkit_root(path, component)
        version = self._version(path, component, owner, root)
        major = self._cuda_major(path, component, owner, version, root)
        return LocatedFile(path, size_of(path) or 0, owner.package if owner else None, version, major, root)

    def _version(
        self, path: str, component: Component, owner: Distribution | None, root: str | None
    ) -> str | None:
        bundle = owner and owner.package.name == "cudatoolkit" and not component.toolkit_version
        if owner and self._inventory.is_infrastructure(owner) and not bundle:
            return owner.package.version
        if component.kind == "headers":
            return headers_version(os.path.dirname(path))
        if component.kind == "tool":
            return self._tool_version(path)
        numbers = os.path.basename(os.path.realpath(path)).partition(".so.")[2]
        # NVVM's file name carries its own interface version, 4.0.0, and not the toolkit's.
        if "." in numbers and (not component.toolkit_version or major_of(numbers) in component.lines):
            return numbers
        return toolkit_version(root) if root and component.toolkit_version else None

    def _cuda_major(
        self,
        path: str,
        component: Component,
        owner: Distribution | None,
        version: str | None,
        root: str | None,
    ) -> int | None:
        if major := self.major_by_name(os.path.basename(path)):
            return major
        if component.toolkit_version and version:
            return major_of(version)
        if owner and owner.package.manager == "pip":
            return self._inventory.tables.wheel_major(owner.package.name)
        if owner and (pin := self._inventory.named("cuda-version") or self._inventory.named("cudatoolkit")):
            return major_of(pin.package.version)
        elf = self._loader.elf(path)
        by_links = next(filter(None, map(self.major_by_name, elf.needed if elf else ())), None)
        return by_links or (major_of(toolkit_version(root)) if root else None)

    def major_by_name(self, name: str) -> int | None:
        """Where only one CUDA major has a file of this name. NVVM is libnvvm.so.4 in all, but for wheels."""
        component = self.component_of(name)
        lines = component.lines.items() if component and component.version_call else ()
        majors = [major for major, line in lines if line.file == name]
        return majors[0] if len(majors) == 1 else None

    def _tool_version(self, path: str) -> str | None:
        try:
            output = self._prober.children.run([path, "--version"], self._patient.variables, _SECONDS).output
        except OSError:
            return None
        match = re.search(r", V(\d+\.\d+\.\d+)|^\S*g?cc\b.*\) (\d+\.\d+\.\d+)", output, re.MULTILINE)
        return match and (match[1] or match[2])

    def _asked_version(self, path: str) -> str | None:
        """The library's own answer. It costs a process, so it is for copies that matter."""
        component = self.component_of(os.path.basename(path))
        if not (component and component.version_call):
            return None
        if component.version_symbol:
            exported = " ".join(self._loader.exports(path))
            if versions := [".".join(numbers) for numbers in re.findall(component.version_symbol, exported)]:
                return max(versions, key=release)
        python, variables = self._patient.environment.python, self._patient.variables
        answer = self._prober.ask(
            "version", python, variables, _SECONDS, path=path, call=component.version_call
        )
        return answer.facts.get("version")


def _toolkit_root(path: str, component: Component) -> str | None:
    folder = os.path.dirname(path).replace(os.sep, "/")
    for layout in sorted(component.toolkit, key=len, reverse=True):
        if match := re.fullmatch(f"(.+)/{layout.replace('*', '[^/]+')}", folder):
            return os.path.normpath(match[1])
    return None
