"""Find an nvcc and a host compiler that work together: the host's where they do, else conda-forge's."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cudadoctor.model.facts.gpu_code import architecture_number
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, minor_series, release
from cudadoctor.repair.compiling.build_environment import BuildEnvironment
from cudadoctor.repair.compiling.conda_forge import kept_prefix, make_prefix
from cudadoctor.repair.compiling.failures import BuildFailedError, diagnosis_of
from cudadoctor.repair.compiling.progress import Progress
from cudadoctor.repair.compiling.table import Library, load_compiling_table
from cudadoctor.repair.compiling.target import Target

_SYSTEM = Path("/usr")  # Debian's toolkit lies among the system's files, which every compiler finds
_TRIAL = """#include <cmath>
#include <functional>
#if !defined(__clang__) && __GNUC__ < {oldest}
#error too old version of GCC
#endif
__global__ void trial() {{}}
"""


class HostCompiler(NamedTuple):
    c: str
    cxx: str


@dataclass(frozen=True)
class Toolkit:
    nvcc: Path
    version: str
    home: Path  # links to its files and to the wheels', in the layout that builds expect
    libraries: tuple[Path, ...]  # where those libraries really lie, and stay


@dataclass(frozen=True)
class ToolkitSearch:
    target: Target
    needs: Sequence[Library]
    environment: BuildEnvironment
    tables: CudaTables
    progress: Progress

    def find(self) -> tuple[Toolkit, HostCompiler]:
        """A trial decides, since it also shows a gcc or a glibc that is too new for the toolkit."""
        for toolkit in self._toolkits():
            for compiler in self._compilers(toolkit):
                if self._works(toolkit, compiler):
                    return toolkit, compiler
        said = diagnosis_of(self.environment.printed())
        raise BuildFailedError(f"no compiler for CUDA {self.target.cuda} works on this machine.\n{said}")

    def _toolkits(self) -> Iterator[Toolkit]:
        present = [entry for entry in self.environment.facts.toolkits if entry.nvcc]
        present.sort(key=lambda entry: minor_series(entry.version) != self.target.cuda)
        for entry in present:
            version = self._release_of(entry.nvcc or "")
            if version in self.target.releases:
                toolkit = self._laid_out(Path(entry.root), Path(entry.nvcc or ""), version)
                roots = [toolkit.home, Path(entry.root)]
                if all(_has(need, roots) for need in self.needs):
                    yield toolkit
        root = self._own_toolkit()
        yield self._laid_out(root, root / "bin" / "nvcc", self._release_of(str(root / "bin" / "nvcc")))

    def _release_of(self, nvcc: str) -> str:
        try:
            self.environment.run([nvcc, "--version"], os.environ, self.environment.folder)
        except OSError:
            return ""
        found = re.search(r"release (\d+\.\d+)", self.environment.printed())
        return found[1] if found else ""

    def _own_toolkit(self) -> Path:
        cuda = self.target.cuda
        if release(cuda)[0] < self.tables.toolchains.conda_from:
            raise BuildFailedError(
                f"this machine has no toolkit that works for CUDA {cuda}, and conda-forge has none before "
                f"CUDA {self.tables.toolchains.conda_from}. Install NVIDIA's, and name it in CUDA_HOME."
            )
        wheels = [folder.parent for folder in self._wheel_folders(cuda)]
        libraries = [need.conda for need in self.needs if not _has(need, wheels)]
        # A range, since conda-forge lacks some releases.
        oldest = next(other for other in self.target.releases if major_of(other) == major_of(cuda))
        specs = [*load_compiling_table().toolkit, *libraries, f"{CONDA_CUDA_PIN}>={oldest},<={cuda}"]
        return self._from_conda_forge(f"the CUDA {cuda} compiler", specs)

    def _from_conda_forge(self, title: str, specs: Sequence[str]) -> Path:
        if kept := kept_prefix(specs, self.environment):
            return kept
        self.progress.stage(f"getting {title} from conda-forge")
        return make_prefix(title, specs, self.environment)

    def _wheel_folders(self, cuda: str) -> list[Path]:
        """The library folders of NVIDIA's installed wheels for that CUDA major."""
        libraries = [entry for entry in self.tables.components.values() if entry.kind == "library"]
        releases = filter(None, (entry.releases.get(major_of(cuda) or 0) for entry in libraries))
        folders = [name for entry in releases for name in entry.folders]
        names = dict.fromkeys([*folders, *load_compiling_table().wheel_folders])
        sites = self.environment.facts.environment.site_packages
        return [Path(site, name) for site in sites for name in names if Path(site, name).is_dir()]

    def _laid_out(self, root: Path, nvcc: Path, version: str) -> Toolkit:
        """conda and the wheels spread their files, and a wheel lacks the names that -l asks for."""
        home = Path(tempfile.mkdtemp(prefix="cuda-", dir=self.environment.folder))
        own = next(root.glob(f"targets/{self.environment.facts.environment.machine}-*"), None)
        own = own or next(root.glob("targets/sbsa-*"), root)
        libraries = [] if root == _SYSTEM else [own / ("lib64" if (own / "lib64").is_dir() else "lib")]
        wheels = self._wheel_folders(version)
        _link_entries([folder.parent / "include" for folder in (*libraries, *wheels)], home / "include")
        _link_entries([*libraries, *wheels], home / "lib64")
        (home / "lib").symlink_to("lib64")
        (home / "nvvm").symlink_to(root / "nvvm")
        (home / "bin").mkdir()
        # Behind a link, nvcc would not find its own files.
        (home / "bin" / "nvcc").write_text(
            f'#!/bin/sh\nexec {shlex.quote(str(nvcc))} "$@"\n', encoding="utf-8"
        )
        (home / "bin" / "nvcc").chmod(0o755)
        return Toolkit(nvcc, version, home, (*wheels, *libraries))

    def _compilers(self, toolkit: Toolkit) -> Iterator[HostCompiler]:
        table, row = load_compiling_table(), self.tables.cuda_release(toolkit.version)
        limit = (row and row.gcc) or table.own_gcc
        names = [(os.environ.get("CC", "gcc"), os.environ.get("CXX", "g++")), ("gcc", "g++")]
        names += [(f"gcc-{major}", f"g++-{major}") for major in range(limit, table.oldest_gcc - 1, -1)]
        for c_name, cxx_name in dict.fromkeys(names):
            if (c := shutil.which(c_name)) and (cxx := shutil.which(cxx_name)):
                yield HostCompiler(c, cxx)
        gcc = min(limit, table.own_gcc)
        platform = table.conda_platforms[self.environment.facts.environment.machine]
        specs = [spec.format(gcc=gcc, platform=platform) for spec in table.own_compiler]
        folder = self._from_conda_forge(f"gcc {gcc}", specs) / "bin"
        yield HostCompiler(str(folder / "gcc"), str(folder / "g++"))

    def _works(self, toolkit: Toolkit, compiler: HostCompiler) -> bool:
        trial = toolkit.home / "trial.cu"
        trial.write_text(_TRIAL.format(oldest=load_compiling_table().oldest_gcc), encoding="ascii")
        architecture = f"-arch=sm_{architecture_number(self.target.capabilities[-1])}"
        command = [str(toolkit.nvcc), "-ccbin", compiler.cxx, "-std=c++17", architecture, "-c", trial.name]
        variables = {**os.environ, "TMPDIR": str(toolkit.home), "NVCC_PREPEND_FLAGS": "", "LC_ALL": "C"}
        return self.environment.run(command, variables, toolkit.home) == 0


def _has(library: Library, roots: Sequence[Path]) -> bool:
    return any((root / library.file).exists() for root in roots)


def _link_entries(folders: Sequence[Path], place: Path) -> None:
    """Link all that the folders hold, the first of each name, and libNAME.so.12 as libNAME.so too."""
    place.mkdir()
    for entry in (entry for folder in folders for entry in sorted(folder.glob("*"))):
        for name in (entry.name, re.sub(r"\.so[.\d]+$", ".so", entry.name)):
            if not os.path.lexists(place / name):
                (place / name).symlink_to(entry)
