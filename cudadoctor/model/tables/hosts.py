"""What rules/cuda/hosts.yaml says about drivers, GPUs and containers."""

import re
import shlex
from collections.abc import Iterable, Sequence

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.host import Runtime
from cudadoctor.model.values import Entry


class CompatTable(Entry, frozen=True):
    pattern: str
    folders: tuple[str, ...]
    orin_folder: str
    orin: str


class DriverTable(Entry, frozen=True):
    library: str
    unversioned: str
    management_library: str
    files: str
    neighbours: str
    calls: dict[str, str]
    spellings: dict[str, str]
    wsl_folder: str
    compat: CompatTable
    folders: tuple[str, ...]

    def owns_file(self, name: str) -> bool:
        return bool(re.match(self.files, name))

    def library_with_call(self, symbol: str) -> str | None:
        for library in (self.library, self.management_library):
            if re.match(self.calls[library], symbol):
                return library
        return None


class NvmlTable(Entry, frozen=True):
    errors: dict[int, str]
    lost: tuple[int, ...]  # the codes that mean a lost GPU when NVML starts
    lost_device: tuple[int, ...]  # and when one GPU is asked for

    def describe(self, code: int | None) -> str:
        return f"error {code} ({self.errors[code]})" if code in self.errors else f"error {code}"


class ContainerRuntime(Entry, frozen=True):
    name: Runtime
    gpu_option: str  # how it is told to pass NVIDIA's GPUs
    jetson_gpu_option: str | None = None
    variables: tuple[str, ...] = ()  # one of these, or of the files, marks its containers
    files: tuple[str, ...] = ()
    kernel: str | None = None  # or this pattern in /proc/version


class AmdTable(Entry, frozen=True):
    generic_targets: dict[str, str]
    generation: str
    overrides: dict[str, str]
    libraries: str

    def generation_of(self, target: str | None) -> str | None:
        match = re.match(self.generation, target or "")
        return match[0] if match else None

    def serves(self, code_targets: Iterable[str], gpu_target: str) -> bool:
        patterns = (self.generic_targets.get(target) or re.escape(target) for target in code_targets)
        return any(re.fullmatch(pattern, gpu_target) for pattern in patterns)


class PackageManager(Entry, frozen=True):
    name: str
    install: str  # with {package}
    library: str | None = None  # with {file}: the name under which it knows a library's package
    find: str | None = None  # with {file}


class SystemPackageTable(Entry, frozen=True):
    managers: tuple[PackageManager, ...]
    apt: dict[str, str]  # by a file's name, or its project's

    def advice(self, manager_name: str | None, file: str, title: str) -> str | None:
        """Return a sentence with the command that installs the file, or that finds its package."""
        manager = next((manager for manager in self.managers if manager.name == manager_name), None)
        if manager is None:
            return None
        if manager.library:
            package = manager.library.format(file=file) if ".so." in file else None
        else:
            package = self.apt.get(file) or self.apt.get(title)
        if package:
            return f"Install {title} with: {manager.install.format(package=shlex.quote(package))}"
        find = manager.find and manager.find.format(file=shlex.quote(file))
        return find and f"Install the package that supplies {file}. To learn its name, run: {find}"


class CppRuntimeTable(Entry, frozen=True):
    files: str
    library: str
    lock: str
    old_mutex: str
    serves_new_mutex: str


class PythonPackage(Entry, frozen=True):
    file: str
    sha256: str


class PythonFilesTable(Entry, frozen=True):
    address: str
    packages: dict[str, PythonPackage]  # by Python's series


class HostTables(Entry, frozen=True):
    driver: DriverTable
    nvml: NvmlTable
    data_centre_gpus: str
    subnet_manager_gpus: str
    no_address_space: str
    containers: tuple[ContainerRuntime, ...]
    amd: AmdTable
    system_packages: SystemPackageTable
    cpp_runtime: CppRuntimeTable
    python_files: PythonFilesTable

    def are_data_centre(self, gpus: Sequence[Gpu]) -> bool:
        return bool(gpus) and all(re.search(self.data_centre_gpus, gpu.name) for gpu in gpus)
