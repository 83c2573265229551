"""Predict a build from the files: its nvcc and host compiler, what they find, and which GPUs it is for."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.libraries.search import Query, Searcher
from cudadoctor.discover.libraries.versions import VersionQuery
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.loader.process import SimulatedProcess
from cudadoctor.discover.probing import Prober
from cudadoctor.discover.toolchains.build_files import BuildFiles, find_program, named_program
from cudadoctor.discover.toolchains.msvc import VisualStudio
from cudadoctor.discover.toolchains.recipes import WantedBuild, found_in
from cudadoctor.files import groups_in_file, matching, read_bytes
from cudadoctor.model.facts import Facts, via
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.gpu_code import Image, architecture_number
from cudadoctor.model.facts.libraries import DeadEnd, LocatedFile
from cudadoctor.model.facts.toolchains import BuildFile, Toolchain
from cudadoctor.model.values import major_of, minor_series, release

_SECONDS = 20
# torch writes 8.6, 9.0a or 8.0+PTX. CMake writes 86, which includes PTX, or 86-real or 86-virtual.
_TORCH_ENTRY = re.compile(r"(\d+)\.(\d)([af]?)(\+PTX)?")
_CMAKE_ENTRY = re.compile(r"(\d+)(\d)([af]?)(-real|-virtual)?")


class Compilers:
    def __init__(
        self, facts: Facts, context: DiscoveryContext, loader: Loader, versions: VersionQuery, prober: Prober
    ) -> None:
        self._facts, self._context, self._versions, self._prober = facts, context, versions, prober
        self._tables, self._variables = context.tables, context.patient.variables
        self._searcher = Searcher(context.patient, context.tables, SimulatedProcess(loader, None), "")
        self._output = cache(self._run)
        on_windows = facts.environment.platform == "win32"
        self._nvcc_name = "nvcc.exe" if on_windows else "nvcc"
        self._studio = (
            VisualStudio(self._variables, self._tables.toolchains, self._run) if on_windows else None
        )

    def predict(self, wanted: WantedBuild) -> Toolchain:
        recipe, toolchain = wanted.recipe, wanted.toolchain
        if not toolchain.uses_nvcc:
            return replace(toolchain, files=self._files(wanted, toolchain))
        gpus, value = self._facts.driver.gpus, self._variables.get(recipe.architectures or "")
        images = _images_in(value or "")
        toolchain = replace(
            toolchain,
            capabilities=capabilities_of(gpus, images),
            architectures_variable=recipe.architectures,
            architectures_set=value or None,
            left_out=_left_out(gpus, images),
            linked=self._wheel_links(),
        )
        own = self._completed(wanted, self._with_nvcc(wanted, toolchain))
        alternatives = [
            self._completed(wanted, replace(toolchain, nvcc=self._nvcc(path), root=root))
            for root, path in self._other_toolkits(own).items()
        ]
        return replace(own, alternatives=tuple(alternatives))

    def files_for(self, wanted: WantedBuild, toolchain: Toolchain) -> BuildFiles:
        library = self._facts.driver.library
        driver = library.copy if library and library.kind not in ("stub", "broken") else None
        major = major_of(toolchain.cuda) or (toolchain.nvcc.cuda_major if toolchain.nvcc else None)
        return BuildFiles(wanted.recipe, self._context, driver, major, toolchain.root, toolchain.nvcc)

    def _with_nvcc(self, wanted: WantedBuild, toolchain: Toolchain) -> Toolchain:
        variable, names = named_program(wanted.recipe.nvcc, self._variables)
        search = self._tables.searches[wanted.recipe.search or ""]
        result = self._searcher.find(
            Query(search, [self._nvcc_name], self._tables.components["nvcc"], (), None)
        )
        root = os.path.dirname(result.place.folder) if result.place else None
        if variable:
            named = find_program(wanted.recipe.nvcc, self._variables)
            if named is None:
                return replace(toolchain, looked_in=(variable,), dead_end=DeadEnd(variable, names[0], False))
            nvcc = replace(self._nvcc(named.path), variable=variable)
            return replace(toolchain, nvcc=nvcc, root=root if wanted.installed else nvcc.root)
        if result.path and result.place:
            return replace(toolchain, nvcc=self._nvcc(result.path).found_in(result.place), root=root)
        places = (place.folder if place.via == via.SYSTEM else place.via for place in result.searched)
        return replace(toolchain, looked_in=tuple(dict.fromkeys(places)), dead_end=result.dead_end)

    def _nvcc(self, path: str) -> LocatedFile:
        """The nvcc at a path. Its root is where it really lies, behind a link or a wrapper script."""
        nvcc, folder = self._versions.describe(path), os.path.dirname(os.path.realpath(path))
        if read_bytes(path, 0, 2) == b"#!":
            said = re.search(r"(?m)^#\$ _HERE_=(.+)$", self._output(path, "--dryrun", "-c", "none.cu"))
            folder = said[1] if said else folder
        return replace(nvcc, root=os.path.dirname(folder))

    def _other_toolkits(self, own: Toolchain) -> dict[str, str]:
        """The nvcc of each other toolkit, by its root."""
        advised = os.path.join(self._facts.environment.prefix, self._tables.toolchains.toolkit_folder)
        roots = [
            *(toolkit.root for toolkit in self._facts.toolkits),
            advised,
            own.nvcc.root if own.nvcc else None,
        ]
        seen, found = {os.path.realpath(own.root)} if own.root else set(), {}
        for root in filter(None, roots):
            nvcc = os.path.join(root, "bin", self._nvcc_name)
            if os.path.realpath(root) not in seen and os.path.isfile(nvcc):
                seen.add(os.path.realpath(root))
                found[root] = nvcc
        return found

    def _completed(self, wanted: WantedBuild, toolchain: Toolchain) -> Toolchain:
        toolchain = replace(toolchain, files=self._files(wanted, toolchain))
        version = toolchain.nvcc and toolchain.nvcc.version
        if not version:
            return toolchain
        known = [(capability, self._tables.architecture(capability)) for capability in toolchain.capabilities]
        toolchain = replace(
            toolchain,
            beyond_nvcc=tuple(
                capability for capability, row in known if row and not row.is_known_to(version)
            ),
            refuses_minor=self._refuses_minor(wanted, toolchain, version),
        )
        if self._studio:
            return replace(toolchain, msvc=self._studio.against_nvcc(toolchain))
        toolchain = replace(
            toolchain,
            host_compiler=self._host_compiler(wanted.recipe.host_compiler),
            gcc_limit=self._gcc_limit(toolchain),
        )
        return self._with_older_gcc(toolchain) if toolchain.gcc_too_new else toolchain

    def _files(self, wanted: WantedBuild, toolchain: Toolchain) -> tuple[BuildFile, ...]:
        files = list(self.files_for(wanted, toolchain).all())
        if self._studio:
            found = self._studio.compiler()
            msvc = BuildFile("cl.exe", "MSVC", "tool", "system", found, looked_in=("Visual Studio", "PATH"))
            # A spare one is reached through links, and through variables that only gcc reads.
            return (*(replace(file, spare=None) for file in files), msvc)
        compiler = find_program(wanted.recipe.host_compiler, self._variables)
        if toolchain.uses_nvcc:
            variable, names = named_program(wanted.recipe.host_compiler, self._variables)
            places = (variable or "PATH",)
            files.append(BuildFile(names[0], "a host compiler", "tool", "system", compiler, looked_in=places))
        # A compiler has folders of its own, as conda's has in its sysroot.
        for index, file in enumerate(files):
            if compiler and file.kind == "library" and not file.found and toolchain.has_compiler:
                path = self._output(compiler.path, f"-print-file-name={file.name}").strip()
                if os.path.isabs(path) and os.path.isfile(path):
                    files[index] = replace(file, found=LocatedFile(os.path.normpath(path)), spare=None)
        return tuple(files)

    def _refuses_minor(self, wanted: WantedBuild, toolchain: Toolchain, version: str) -> bool:
        place, pair = wanted.recipe.minors, {minor_series(version), minor_series(toolchain.cuda)}
        if not (place and wanted.installed) or self._variables.get(place.unless or "") == "1":
            return False
        listed = found_in(place, wanted.installed)
        return bool(listed and len(pair) > 1 and not pair <= set(re.findall(r"\d+\.\d+", listed[0])))

    def _host_compiler(self, alternatives: str) -> LocatedFile | None:
        compiler = find_program(alternatives, self._variables)
        if compiler is None:
            return None
        version = self._output(compiler.path, "-dumpfullversion").strip()  # only gcc answers that
        return replace(compiler, version=version) if re.fullmatch(r"\d+\.\d+\.\d+", version) else compiler

    def _gcc_limit(self, toolchain: Toolchain) -> int | None:
        table = self._tables.toolchains
        if any(table.any_gcc_flag in self._variables.get(name, "") for name in table.flags):
            return None
        for file in toolchain.files:
            if file.found and file.found.name == "host_config.h":
                limit = groups_in_file(file.found.path, table.gcc_limit)
                return int(limit[0]) if limit else None
        return None

    def _with_older_gcc(self, toolchain: Toolchain) -> Toolchain:
        for major in range(toolchain.gcc_limit or 0, 4, -1):
            gcc, gxx = (find_program(f"{name}-{major}", self._variables) for name in ("gcc", "g++"))
            if gcc and gxx:
                return replace(toolchain, older_gcc=gcc, older_gxx=gxx)
        return toolchain

    def _wheel_links(self) -> tuple[str, ...]:
        links = []
        for toolkit in self._facts.toolkits:
            if toolkit.origin == "wheels":
                links += [*matching(toolkit.root, "lib/*.so"), *matching(toolkit.root, "lib64")]
        return tuple(filter(os.path.exists, links))

    def _run(self, *command: str) -> str:
        try:
            variables = self._variables | {"TMPDIR": self._prober.scratch}
            return self._prober.runner.run(command, variables, _SECONDS, self._prober.scratch).output
        except OSError:
            return ""


def _images_in(value: str) -> list[Image] | None:
    """The GPU code that a variable asks for. None where an entry is a name, such as Ampere or native."""
    images = []
    for entry in value.replace(";", " ").split():
        match = _TORCH_ENTRY.fullmatch(entry) or _CMAKE_ENTRY.fullmatch(entry)
        if match is None:
            return None
        has_ptx = bool(match[4]) if "." in entry else match[4] != "-real"
        images.append(Image(int(match[1] + match[2]), match[3], "any" if has_ptx else ""))
    return images


def capabilities_of(gpus: Sequence[Gpu], images: Sequence[Image] | None) -> tuple[str, ...]:
    named = [f"{image.architecture // 10}.{image.architecture % 10}" for image in images or ()]
    return tuple(sorted({*(named or [gpu.capability for gpu in gpus if gpu.capability])}, key=release))


def _left_out(gpus: Sequence[Gpu], images: Sequence[Image] | None) -> tuple[str, ...]:
    def is_served(capability: str) -> bool:
        return not images or any(image.runs_on(architecture_number(capability)) for image in images)

    return tuple(dict.fromkeys(gpu.label for gpu in gpus if gpu.capability and not is_served(gpu.capability)))


def written_for(variable: str, capabilities: Sequence[str]) -> str:
    value = ";".join(capabilities)
    return value if variable.startswith("TORCH") else value.replace(".", "")
