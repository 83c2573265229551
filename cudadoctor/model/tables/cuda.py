"""What `rules/cuda` says about CUDA: releases, architectures, components and search orders."""

import re

from cudadoctor.model.facts.frameworks import Backend
from cudadoctor.model.facts.gpu_code import Image, architecture_number
from cudadoctor.model.facts.libraries import Kind
from cudadoctor.model.facts.packages import CONDA_CUDA_PIN
from cudadoctor.model.tables.frameworks import FrameworkSpec
from cudadoctor.model.tables.hosts import HostTables
from cudadoctor.model.tables.sources import Source
from cudadoctor.model.tables.toolchains import BuildFileSpec, ToolchainTable
from cudadoctor.model.values import Entry, Severity, VersionText, Visible, parse_version, release


class CudaRelease(Entry, frozen=True):
    cuda: Visible[VersionText]  # Its version
    driver: Visible[VersionText]  # The first Linux driver that reports it
    ptx: Visible[VersionText]  # The version of its PTX
    gcc: Visible[int | None] = None  # The newest gcc that its nvcc accepts


class Architecture(Entry, frozen=True):
    capability: Visible[VersionText]  # Such as 8.9
    family: Visible[str]  # Such as `Ada`
    first: Visible[VersionText]  # The first toolkit that compiles for it
    last: Visible[VersionText | None] = None  # The last, where it has been dropped
    jetson: Visible[bool] = False  # It is a Jetson's
    gpus: Visible[tuple[str, ...]] = ()  # Patterns for the names of its GPUs

    def is_known_to(self, toolkit: str) -> bool:
        return release(self.first) <= release(toolkit)[:2] <= release(self.last or toolkit)

    def is_in_major(self, major: int) -> bool:
        return release(self.first)[0] <= major <= (release(self.last) or (major,))[0]


class ComponentRelease(Entry, frozen=True):
    """A component in one CUDA major."""

    file: str
    wheel: str | None = None
    folder: str | None = None  # under site-packages
    extra: str | None = None  # of the cuda-toolkit metapackage
    earlier_folder: str | None = None  # where the wheel's first releases had it

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.folder, self.earlier_folder)))


class Component(Entry, frozen=True):
    name: str
    title: str
    pattern: str  # matches its files' names, in any version
    releases: dict[int, ComponentRelease] = {}  # noqa: RUF012
    kind: Kind = "library"
    compiles: bool = False
    conda: str | None = None
    toolkit: tuple[str, ...] = ("lib64", "lib", "targets/*/lib")
    toolkit_version: bool = False  # its version is the toolkit's
    family: str | None = None  # files of one family must come from one place
    symbols: str | None = None  # matches the names that it exports
    parts: dict[str, dict[str, Severity]] = {}  # noqa: RUF012 - the files that each file opens lazily
    code: tuple[str, ...] = ()  # the files whose GPU code shows which GPUs it supports
    version_symbol: str | None = None  # matches exported names whose groups are versions that it supports
    version_text: str | None = None  # matches text in its file, whose group is its version
    version_variable: dict[str, str] = {}  # noqa: RUF012 - a part, and its variable that holds the version
    version_call: str | None = None
    version_call_starts_driver: bool = False
    any_file_name: bool = False  # its file's name differs between packagings, and any of them will do
    in_kernel_test: bool = False  # the compile-and-run test uses the framework's copy

    def file_names(self, major: int | None) -> list[str]:
        """Return its name in that CUDA major; for None, in every major, the newest first."""
        majors = sorted(self.releases, reverse=True) if major is None else [major]
        return list(dict.fromkeys(self.releases[number].file for number in majors if number in self.releases))

    def parts_of(self, file_name: str, series: str | None) -> list[tuple[str, Severity]]:
        """Return the files that one of its files opens by name, each with the severity of going without."""
        return [
            (template.format(series=series, digits=(series or "").replace(".", "")), severity)
            for opener, parts in self.parts.items()
            if file_name.startswith(opener)
            for template, severity in parts.items()
            if series or "{" not in template
        ]


class SearchStep(Entry, frozen=True):
    via: str
    folders: tuple[str, ...] = ()
    loader: bool = False
    root: tuple[str, ...] = ()  # variables ($NAME) or folders; the first that is there becomes {root}
    final: bool = False  # where a root is there, the search ends here


class Search(Entry, frozen=True):
    steps: tuple[SearchStep, ...]
    majors: tuple[int, ...] = ()  # it takes any of these CUDA majors, in this order, whatever the build
    root_variable: str | None = None
    empty_is_set: bool = False
    knows_earlier_folders: bool = False
    root_is_list: bool = False  # the variable can name several folders, as PATH does

    @property
    def asks_loader(self) -> bool:
        return any(step.loader for step in self.steps)

    @property
    def sees_wheels(self) -> bool:
        return any(re.search("{(wheel|beside)}", " ".join(step.folders)) for step in self.steps)


class PackageTable(Entry, frozen=True):
    metapackage: str
    release_from: tuple[str, ...]
    release_known_from: int
    bindings: str
    conda_toolkits: dict[int, str]
    conda_parts: tuple[str, ...]
    preferred_major: int
    usual_index: str

    @property
    def conda_pins(self) -> tuple[str, ...]:
        """The conda packages whose version is the environment's CUDA release."""
        return (CONDA_CUDA_PIN, *self.conda_toolkits.values())

    @property
    def conda_releases(self) -> tuple[str, ...]:
        """The conda packages whose major is CUDA's, those that tell most first."""
        return (*self.conda_pins, *self.conda_parts)


class ToolkitTable(Entry, frozen=True):
    signs: tuple[str, ...]
    in_wheels: tuple[str, ...]
    variables: tuple[str, ...]
    system: tuple[str, ...]
    under_program_files: str
    debian: str
    anchors: tuple[str, ...]


class GpuPackageTable(Entry, frozen=True):
    requires: str
    not_for_computing: str
    extras_for_developers: str
    opens: tuple[str, ...]
    opens_for_work: tuple[str, ...]
    cuda_libraries: str
    python_signs: str
    says_no_cuda: str
    back_ends: dict[str, str]
    named: str
    pins: str


class ImportTable(Entry, frozen=True):
    other_back_ends: str
    one_architecture: str
    compiled: str
    needs_gpu: str
    driver_setters: dict[str, str]
    with_a_gpu: dict[str, str]
    failed_driver_call: str
    no_device: str
    offline: dict[str, str]
    forbidden_commands: str
    media_libraries: dict[str, str]


class ModuleTable(Entry, frozen=True):
    suppliers: dict[str, str]  # a requirement for each top-level module
    other_numpy: str
    uncaught: str


class BuildNames(Entry, frozen=True):
    labels: dict[Backend, str]
    conda_builds: dict[Backend, str]
    packages: dict[Backend, str]
    folder: str
    add_on_pages: str


class CudaTables(Entry, frozen=True):
    """The YAML files explain the fields. The patterns include what the frameworks' files add."""

    releases: tuple[CudaRelease, ...]
    architectures: tuple[Architecture, ...]
    jetson_takes_desktop_cubins: VersionText
    components: dict[str, Component]
    searches: dict[str, Search]
    frameworks: tuple[FrameworkSpec, ...]
    sources: tuple[Source, ...]
    host: HostTables
    packages: PackageTable
    toolkits: ToolkitTable
    variables: str
    infrastructure: str
    wheels_only: str
    sources_only: str
    modules: ModuleTable
    preload_signs: str
    loads_wheels: str
    gpu_packages: GpuPackageTable
    imports: ImportTable
    build_names: BuildNames
    toolchains: ToolchainTable
    pins: dict[str, dict[str, tuple[VersionText, ...]]]

    def compile_patterns(self) -> None:
        """Compile those that every examination needs, which `re` then keeps. Call it while waiting."""
        patterns = [self.variables, self.infrastructure, self.host.driver.files]
        patterns += [component.pattern for component in self.components.values()]
        patterns += ["|".join(spec.packages) for spec in self.frameworks]
        for pattern in (*patterns, *self.imports.media_libraries.values()):
            re.compile(pattern)

    def is_recorded_variable(self, name: str) -> bool:
        return bool(re.fullmatch(self.variables, name))

    def is_infrastructure(self, package_name: str) -> bool:
        """Return whether the package only carries or binds CUDA."""
        return bool(re.fullmatch(self.infrastructure, package_name))

    def component_of(self, file_name: str) -> Component | None:
        for component in self.components.values():
            if re.match(component.pattern, file_name):
                return component
        return None

    def framework(self, name: str | None) -> FrameworkSpec | None:
        return next((spec for spec in self.frameworks if spec.name == name), None)

    def source_of(self, package: str | None) -> Source | None:
        return next((source for source in self.sources if source.covers(package or "")), None)

    def pins_of(self, package: str, version: str) -> tuple[str, ...]:
        """Return the recorded requirements of a release on PyPI, which its labelled builds share in part."""
        public = parse_version(version.partition("+")[0])
        rows = self.pins.get(package, {})
        return tuple(text for text, releases in rows.items() if public in map(parse_version, releases))

    def architecture(self, capability: str | None) -> Architecture | None:
        wanted = release(capability)
        return next((row for row in self.architectures if release(row.capability) == wanted), None)

    def capped_architecture(self, gpu: Architecture, toolkit: str) -> Architecture:
        """Return the toolkit's highest, where the GPU is above that and runs its cubins, else the GPU's."""
        known = [row for row in self.architectures if row.is_known_to(toolkit) and not row.jetson]
        highest = max(known, key=lambda row: release(row.capability), default=gpu)
        cubin = Image(architecture_number(highest.capability))
        return highest if cubin.runs_on(architecture_number(gpu.capability)) and not gpu.jetson else gpu

    def cuda_release(self, version: str | None) -> CudaRelease | None:
        wanted = release(version)[:2]
        return next((row for row in self.releases if release(row.cuda) == wanted), None)

    def isolated_architectures(self, cuda: str | None) -> list[int]:
        """Return those that share no cubins with the rest of their major, in a build for this CUDA."""
        if release(cuda) >= release(self.jetson_takes_desktop_cubins):
            return []
        return [architecture_number(row.capability) for row in self.architectures if row.jetson]

    def wheel_for(self, file: BuildFileSpec, major: int | None) -> ComponentRelease | None:
        """Return NVIDIA's wheel that holds a file which builds need."""
        if file.component:
            found = self.components[file.component].releases.get(major or 0)
            return found if found and found.wheel else None
        return ComponentRelease("", file.wheel, extra=file.extra) if file.wheel else None

    def wheel_major(self, package: str) -> int | None:
        """Return the CUDA major that an NVIDIA wheel's name stands for."""
        for component in self.components.values():
            for major, component_release in component.releases.items():
                if component_release.wheel == package:
                    return major
        return None

    @property
    def majors(self) -> list[int]:
        return sorted({release(row.cuda)[0] for row in self.releases})
