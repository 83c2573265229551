"""What a package's binaries say about it, where no file in rules/frameworks says what it loads.

A binary is for the GPU if it links a CUDA library or a known framework, or holds GPU code. Until an import is
watched, only the main one is judged, because the others are often plug-ins that the package never loads.
"""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudadoctor.binaries import fatbin
from cudadoctor.binaries.shared_object import SharedObject
from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.sysroot import is_under
from cudadoctor.distributions.metadata import Distribution
from cudadoctor.files import first_names, read_bytes, read_text, size_of
from cudadoctor.model.facts.frameworks import Framework, Role
from cudadoctor.model.tables.frameworks import Load

_MOST_WITH_CODE = 8
_MOST_TEXT = 2 << 20


class OwnBinaries:
    def __init__(
        self, owners: Sequence[Distribution], known: Sequence[InstalledFramework], context: DiscoveryContext
    ) -> None:
        self._owners, self._known, self._context = owners, known, context
        self.all: dict[str, SharedObject] = {}
        self.lost: list[str] = []  # recorded, and gone or unreadable
        for owner in owners:
            site = context.packages.site_of(owner)
            for path in owner.files:
                if not context.binaries.is_binary(path) or (
                    owner.manager == "pip" and not is_under(path, site)
                ):
                    continue
                if binary := context.binaries.read(path):
                    self.all[path] = binary
                elif not size_of(path):
                    self.lost.append(path)
        on_gpu = [path for path in self.all if self._is_for_gpu(path) and not self._is_bundled(path)]
        self.for_gpu = sorted(set(first_names(on_gpu).values()), key=self._importance, reverse=True)

    @property
    def parent(self) -> Framework | None:
        """The framework that they link."""
        return self._linked_framework(self.for_gpu)

    def open_cuda(self) -> bool:
        """Whether a binary names a CUDA library, to open it as it runs. Only small ones are read."""
        names = [name.encode() for name in self._context.tables.gpu_packages.opens]
        for path, binary in self.all.items():
            offset, size = binary.sections.get(".rodata", (0, 0))
            is_vendored = os.path.dirname(path).endswith(".libs")
            text = read_bytes(path, offset, size) if size < _MOST_TEXT and not is_vendored else b""
            if any(name in text for name in names):
                return True
        return False

    def role(self) -> Role:
        main = self.for_gpu[0]
        # libx.so and libx.so.1 are names of one library, so only what comes before counts.
        own = {_without_suffix(path): path for path in self.all if not self._is_bundled(path)}
        stem = _without_suffix(main)
        is_linked = any(self.all[main].soname in binary.needed for binary in self.all.values())

        has_siblings = any(other != stem and are_siblings(other, stem, self._context) for other in own)
        largest = max(size_of(path) or 0 for path in own.values() if path == main or path not in self.for_gpu)
        is_plug_in = not is_linked and (size_of(main) or 0) < largest
        if has_siblings or is_plug_in or self._is_special(main):
            return "incidental"
        has_cpu_twin = not is_linked and any(_is_cpu_twin(other, stem) for other in own)
        if self.parent or (self._links_cuda(main) and not has_cpu_twin):
            return "gpu"
        return "either"

    def applied_to(self, installed: InstalledFramework) -> InstalledFramework:
        """The package with a spec that loads its main binary, so that discovery treats it like any other."""
        framework, spec = replace(installed.framework, inferred=True), installed.spec
        optional = installed.own_files(*spec.optional_files)
        ranked = sorted(self.for_gpu, key=lambda path: path in optional)
        # With evidence, its file has found a reason why the backend is unknown.
        if framework.backend == "unknown" and not framework.build_evidence:
            is_for_cuda = bool(ranked) and (self._links_cuda(ranked[0]) or self._has_kernels(ranked[0]))
            cuda = self._cuda_major(ranked[0]) if is_for_cuda else None
            framework = replace(framework, backend="cuda" if is_for_cuda else "any", cuda=cuda)
        if not ranked:
            # With none left to read, what is gone may have been all its GPU code.
            lost = () if framework.role == "client" else tuple(map(glob.escape, self.lost))
            spec = replace(spec, loads=(*spec.loads, Load(files=lost)))
            return replace(installed, framework=framework, spec=spec)

        main = ranked[0]
        is_optional = main in optional or self.role() == "incidental"

        evidence = framework.build_evidence or os.path.relpath(main, installed.folder)
        load = Load(files=(glob.escape(main),), stakes="info" if is_optional else "error")
        with_code = [glob.escape(path) for path in ranked if self._has_kernels(path)][:_MOST_WITH_CODE]
        spec = replace(
            spec, loads=(*self._preloads(main), load, *spec.loads), code=spec.code or tuple(with_code)
        )
        framework = replace(framework, build_evidence=evidence)
        return replace(installed, framework=framework, spec=spec, gpu_binaries=tuple(ranked))

    def _importance(self, path: str) -> tuple[bool, int, str]:
        return not self._is_special(path), size_of(path) or 0, path

    def _is_special(self, path: str) -> bool:
        """Whether the binary serves only one architecture, or another vendor."""
        table, name = self._context.tables.imports, os.path.join(*path.split(os.sep)[-2:])
        return bool(re.search(table.one_architecture, name) or re.search(table.other_back_ends, name))

    def _is_for_gpu(self, path: str) -> bool:
        return bool(self._linked_framework([path])) or self._links_cuda(path) or self._has_kernels(path)

    def _linked_framework(self, paths: Sequence[str]) -> Framework | None:
        for path, installed in itertools.product(paths, self._known):
            pattern = installed.spec.extended_through
            if pattern and any(re.match(pattern, name) for name in self.all[path].needed):
                return installed.framework
        return None

    def _links_cuda(self, path: str) -> bool:
        driver = self._context.tables.host.driver.library
        needed = self.all[path].needed
        return driver in needed or any(map(self._context.copies.component_of, needed))

    def _has_kernels(self, path: str) -> bool:
        return fatbin.SECTION in self.all[path].sections

    def _is_bundled(self, path: str) -> bool:
        """Whether it is one of CUDA's own libraries, perhaps under the name that auditwheel gave it."""
        name = re.sub(r"-[0-9a-f]{8,}", "", os.path.basename(path))
        return self._context.copies.component_of(name) is not None

    def _cuda_major(self, path: str) -> str | None:
        for name in self.all[path].needed:
            plain_name = re.sub(r"-[0-9a-f]{8}(\.so\.\d+).*", r"\1", name)
            if major := self._context.copies.major_by_name(plain_name):
                return str(major)
        return None

    def _preloads(self, path: str) -> list[Load]:
        """A preload of NVIDIA's wheels, where the package's Python code shows signs of loading them."""
        linked = [self._context.copies.component_of(name) for name in self.all[path].needed]
        components = tuple(component.name for component in linked if component and component.releases)
        if not components or self._owners[0].manager != "pip":
            return []
        signs = re.compile(self._context.tables.preload_signs)
        for file in self._owners[0].all_files():
            if file.endswith(".py") and signs.search(read_text(file) or ""):
                return [Load(components=components, search="wheels", preload="always")]
        return []


def with_inferred_binaries(
    known: Sequence[InstalledFramework], context: DiscoveryContext
) -> list[InstalledFramework]:
    completed = []
    for installed in known:
        if installed.spec.says_what_it_loads:
            completed.append(installed)
        else:
            completed.append(OwnBinaries(installed.own_packages, known, context).applied_to(installed))
    return completed


def are_siblings(path: str, other: str, context: DiscoveryContext) -> bool:
    """Whether they are builds of one binary for several versions or GPUs, of which a package picks one."""
    difference = re.compile(context.tables.imports.one_architecture + r"|[\d_]")
    return difference.sub("", path) == difference.sub("", other)


def _without_suffix(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, name.partition(".so")[0])


def _is_cpu_twin(path: str, gpu_binary: str) -> bool:
    """Whether it has "cpu" where the other has "cuda", below the folder that holds them both."""
    shared = len(os.path.commonpath([path, gpu_binary]))
    return path != gpu_binary and path[shared:] == gpu_binary[shared:].replace("cuda", "cpu")
