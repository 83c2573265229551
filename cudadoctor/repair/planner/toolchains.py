"""Give a build a fitting compiler without root: one that is here, else wheels, else conda's packages."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.actions import Action, ChooseMsvc, GetToolkit, Install, Link, MakeLinks, SetVariable
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN
from cudadoctor.model.facts.toolchains import BuildFile, Toolchain
from cudadoctor.model.paths import folder_of, path_under, stem_of
from cudadoctor.model.tables.cuda import ComponentRelease, CudaTables
from cudadoctor.model.values import major_of, minor_series
from cudadoctor.repair.planner.components import installed_series, wheel_requirement
from cudadoctor.repair.planner.cuda_major import suits_machine


def set_up(toolchain: Toolchain, facts: Facts, tables: CudaTables) -> Iterator[Action]:
    return _Setup(toolchain, facts, tables).actions()


def _other_msvc(compiler: LocatedFile | None) -> Iterator[Action]:
    if compiler and compiler.root and (series := minor_series(compiler.version)):
        script = path_under(compiler.root, "VC/Auxiliary/Build/vcvars64.bat")
        yield ChooseMsvc(series, command=("cmd", "/k", "call", script, f"-vcvars_ver={series}"))


class _Setup:
    def __init__(self, toolchain: Toolchain, facts: Facts, tables: CudaTables) -> None:
        self._toolchain, self._facts, self._tables = toolchain, facts, tables
        self._table = tables.toolchains
        recipe = self._table.recipe(toolchain.name)
        self._needs = ("nvcc", *(recipe.needs if recipe else ()))

    def actions(self) -> Iterator[Action]:
        if chosen := self._installed_toolkit():
            if chosen is self._toolchain and chosen.msvc and not chosen.msvc.fits:
                yield from _other_msvc(chosen.msvc.better)
                return
            if chosen.root and chosen.nvcc:
                yield from self._pointers(chosen.root)
            yield from self._reach(chosen)
            return
        cuda = self._cuda()
        major = major_of(cuda)
        # Only on Linux has a build with a toolkit from wheels or from conda been tried.
        if self._facts.environment.platform == "win32" or not (cuda and major and self._knows_the_gpus(cuda)):
            return
        framework = self._facts.framework(self._toolchain.framework)
        is_from_conda = (
            framework.package.manager == "conda" if framework else bool(self._facts.environment.conda)
        )
        has_wheel = bool(self._wheel("nvcc", major))
        if (
            self._facts.environment.conda
            and major >= self._table.conda_from
            and (is_from_conda or not has_wheel)
        ):
            yield from self._from_conda(cuda)
        elif has_wheel:
            yield from self._from_wheels(major)
        elif major >= self._table.conda_from:
            yield self._toolkit_of_its_own(cuda)

    def _installed_toolkit(self) -> Toolchain | None:
        """The toolkit to use: the environment's own, else a whole one, at best of the framework's release."""
        own = self._toolchain

        def rank(other: Toolchain) -> tuple[bool, ...]:
            is_kept = other is own and bool(other.nvcc and other.nvcc.owner)
            is_same = bool(other.nvcc and minor_series(other.nvcc.version) == minor_series(own.cuda))
            is_refused = other.gcc_too_new or bool(other.msvc and not other.msvc.fits)
            return not is_kept, is_refused, bool(other.lacking), other is not own, not is_same

        fitting = [other for other in (own, *own.alternatives) if other.can_serve and self._runs_here(other)]
        return min(fitting, key=rank, default=None)

    def _runs_here(self, other: Toolchain) -> bool:
        major = other.nvcc and other.nvcc.cuda_major
        return bool(other.cuda or not major or suits_machine(major, self._facts, self._tables))

    def _cuda(self) -> str | None:
        """The CUDA to build for: the framework's, else the environment's, else the newest that suits."""
        if self._toolchain.cuda:
            return self._toolchain.cuda
        pin = self._facts.package(CONDA_CUDA_PIN, "conda")
        in_use = [
            pin.version if pin else None,
            *(framework.cuda for framework in self._facts.frameworks if not framework.extends),
        ]
        for cuda in filter(None, [*in_use, self._facts.driver.cuda, *map(str, self._tables.majors[::-1])]):
            if suits_machine(major_of(cuda) or 0, self._facts, self._tables):
                return cuda
        return None

    def _knows_the_gpus(self, cuda: str) -> bool:
        release = cuda if "." in cuda else f"{cuda}.9"
        rows = filter(None, map(self._tables.architecture, self._toolchain.capabilities))
        return all(row.is_known_to(release) for row in rows)

    def _pointers(self, root: str) -> Iterator[Action]:
        """The variables that point at the toolkit, also for a way of building that has no working one."""
        for other in self._facts.toolchains:
            recipe = self._table.recipe(other.name)
            if (
                recipe
                and other.root != root
                and (other is self._toolchain or not (other.cuda or other.looks_sound))
            ):
                for name, template in recipe.pointers.items():
                    yield SetVariable(VariableChange("set", name, template.format(root=root)))

    def _reach(self, chosen: Toolchain) -> Iterator[Action]:
        owner = chosen.nvcc and chosen.nvcc.owner
        linked: set[str] = set()
        if owner and owner.manager == "pip" and chosen.root and chosen.lacking:
            links = list(self._wheel_links(chosen.root, major_of(owner.version) or 0, set()))
            linked = {stem_of(link.path) for link in links} | set(map(stem_of, chosen.linked))
            yield from (MakeLinks((link,)) for link in links)
        for file in chosen.lacking:
            if stem_of(file.name) not in linked:
                yield from self._reach_file(file)

    def _reach_file(self, file: BuildFile) -> Iterator[Action]:
        if file.spare and file.kind == "headers":
            yield SetVariable(
                VariableChange("prepend", "CPATH", file.spare.path.removesuffix(f"/{file.name}"))
            )
        elif file.spare:
            folder = path_under(self._facts.environment.prefix, self._table.links_folder)
            yield MakeLinks((Link(path_under(folder, file.name), file.spare.path),))
            yield SetVariable(VariableChange("prepend", "LIBRARY_PATH", folder))

    def _wheel(self, name: str, major: int) -> ComponentRelease | None:
        return self._tables.wheel_for(self._table.files[name], major)

    def _from_wheels(self, major: int) -> Iterator[Action]:
        series, added = installed_series(major, self._facts, self._tables), set()
        for name in self._needs:
            wheel = self._wheel(name, major)
            present = self._facts.package(wheel.wheel, "pip") if wheel else None
            is_odd = (
                present and self._table.files[name].same_release and minor_series(present.version) != series
            )
            if wheel and (is_odd or not present):
                added.add(wheel.wheel)
                requirement = wheel_requirement(wheel, name, major, self._facts, self._tables)
                yield Install(requirement, "pip", moves=(present,) if present else ())
        nvcc = self._wheel("nvcc", major)
        assert nvcc and nvcc.folder
        root = folder_of(path_under(self._facts.environment.site_packages[0], nvcc.folder))
        yield from (MakeLinks((link,)) for link in self._wheel_links(root, major, added))
        yield from self._pointers(root)
        for file in self._toolchain.lacking:
            if file.supplier == "driver":
                yield from self._reach_file(file)

    def _wheel_links(self, root: str, major: int, added: set[str | None]) -> Iterator[Link]:
        links = [Link(path_under(root, "lib64"), "lib")]
        for name in self._table.wheel_links:
            release = self._tables.components[name].releases.get(major)
            if release and (release.wheel in added or self._facts.package(release.wheel, "pip")):
                links.append(Link(path_under(root, f"lib/{stem_of(release.file)}.so"), release.file))
        return (link for link in links if link.path not in self._toolchain.linked)

    def _from_conda(self, cuda: str) -> Iterator[Action]:
        pin = self._facts.package(CONDA_CUDA_PIN, "conda")
        keeps_pin = pin and major_of(pin.version) == major_of(cuda) and not self._toolchain.refuses_minor
        moves = () if keeps_pin else tuple(filter(None, [pin]))
        for package in self._conda_packages():
            present = self._facts.package(package, "conda")
            if not (present and keeps_pin):
                yield Install(package, "conda", moves=tuple(filter(None, [present])))
        version = pin.version if pin and keeps_pin else minor_series(cuda)
        yield Install(f"{CONDA_CUDA_PIN}={version}", "conda", moves=moves)
        yield from self._pointers(self._facts.environment.prefix)
        for file in self._toolchain.lacking:
            if self._is_supplied_here(file):
                yield from self._reach_file(file)

    def _conda_packages(self) -> list[str]:
        supplied = {file.name for file in self._toolchain.lacking if self._is_supplied_here(file)}
        specs = [self._table.files[name] for name in self._needs if name not in supplied]
        return list(dict.fromkeys(spec.conda for spec in specs if spec.conda))

    def _is_supplied_here(self, file: BuildFile) -> bool:
        """Whether the driver or a wheel holds it, which saves a large copy. nvcc brings its own runtime."""
        spec = self._table.files.get(file.name)
        in_wheel = file.spare and file.spare.owner and file.spare.owner.manager == "pip"
        is_runtime = spec is None or spec.component in ("headers", "cudart")
        return file.supplier == "driver" or bool(in_wheel and not is_runtime)

    def _toolkit_of_its_own(self, cuda: str) -> GetToolkit:
        folder = path_under(self._facts.environment.prefix, self._table.toolkit_folder)
        packages = [
            self._table.bare_nvcc,
            *self._conda_packages()[1:],
            f"{CONDA_CUDA_PIN}={minor_series(cuda)}",
        ]
        command = ("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", *packages)
        return GetToolkit(major_of(cuda) or 0, command=command)
