"""The machine. Apart from which GPUs it has, these facts only explain a failure of the driver."""

from __future__ import annotations

import re
from typing import Literal

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.values import Record, VersionText, Visible


class Rocm(Record, frozen=True):
    root: Visible[str | None] = None  # The folder of the ROCm that is installed
    version: Visible[VersionText | None] = None  # Its version
    hipcc: Visible[str | None] = None  # The path of its compiler
    libraries: Visible[tuple[str, ...]] = ()  # The paths of its libraries
    kernel_module: Visible[str | None] = None  # The version of amdgpu. The kernel's own copy has none
    gpus: Visible[tuple[Gpu, ...]] = ()  # The AMD GPUs
    override: Visible[str | None] = None  # The target that HSA_OVERRIDE_GFX_VERSION names
    hidden_by: Visible[str | None] = None  # The setting that hides every AMD GPU

    @property
    def targets(self) -> Visible[tuple[str, ...]]:
        """The GPUs' true targets."""
        return tuple(dict.fromkeys(gpu.gfx for gpu in self.gpus if gpu.gfx))

    @property
    def label(self) -> Visible[str | None]:
        """Its version and its folder, in words."""
        return self.root and f"ROCm {self.version or 'of an unknown version'} in {self.root}"

    @property
    def overridden(self) -> Visible[bool]:
        """Whether the override is no target that is here."""
        return bool(self.override and self.targets) and self.override not in self.targets


def gfx_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


Runtime = Literal["Docker", "Podman", "Apptainer", "Kubernetes", "container"]
Vendor = Literal["NVIDIA", "AMD", "Intel"]

_GPU_NODE = re.compile(r"/dev/(nvidia\d+|nvmap)")  # nvmap is Jetson's
_AMD_NODE = re.compile(r"/dev/(kfd|dri/renderD\d+)")
_OPEN_DRIVERS = ("nouveau", "nova_core")


class Card(Record, frozen=True):
    """A display or 3D controller on the PCI bus."""

    vendor: Vendor
    address: str  # on Windows, its vendor's and its model's numbers
    driver: str | None = None  # the kernel module, or Windows' service, that holds it
    name: str | None = None  # in Device Manager
    problem: int | None = None  # the code with which Device Manager marks it

    @property
    def label(self) -> Visible[str]:
        """Its vendor, its PCI address or its name, and the driver that holds it."""
        state = f"driver: {self.driver or 'none'}" + (f", code {self.problem}" if self.problem else "")
        if self.name:
            return f'{self.vendor} card {self.address}, "{self.name}" ({state})'
        return f"{self.vendor} card at {self.address} ({state})"


class Node(Record, frozen=True):
    """A device file."""

    path: str
    usable: bool = True  # this user may read and write it
    mode: str = ""
    group: str = ""

    @property
    def label(self) -> Visible[str]:
        """Its path, mode and group."""
        return f"{self.path} ({self.mode}, group {self.group})"


class Cluster(Record, frozen=True):
    """Slurm's view of this process."""

    job: Visible[str | None] = None  # The Slurm job's id. Absent outside a job
    job_has_gpus: Visible[bool] = False  # The job was given GPUs


class SharedMemory(Record, frozen=True):
    """/dev/shm."""

    size_mib: Visible[int]  # Its size
    free_mib: Visible[int]  # How much of that is free

    @property
    def label(self) -> Visible[str]:
        """Its free and its whole size, in words."""
        return f"{self.free_mib} MiB free of {self.size_mib} MiB"


class AddressSpace(Record, frozen=True):
    """A cap on each process's virtual memory, as `ulimit -v` sets it."""

    limit_mib: Visible[int]  # The most that a process may map
    can_be_lifted: Visible[bool] = False  # There is no hard limit, so `ulimit` can lift it
    refused: Visible[tuple[str, ...]] = ()  # What failed for want of address space


class Host(Record, frozen=True):
    system: Visible[str]  # `Linux`, `Windows` or `Darwin`
    description: Visible[str] = ""  # The system, its release and the processor
    libc: Visible[VersionText | None] = None  # The version of glibc
    kernel: Visible[str | None] = None  # The running kernel's release
    kernel_module: Visible[VersionText | None] = None  # The version of the loaded nvidia module
    modules: Visible[tuple[str, ...]] = ()  # The loaded kernel modules that concern a GPU
    # Where a card has no module: the kernels that have one on disk
    module_kernels: Visible[tuple[str, ...]] = ()
    secure_boot: Visible[Literal["on"] | None] = None  # Where a card has no module: `on`, if Secure Boot is
    cards: Visible[tuple[Card, ...]] = ()  # The GPUs on the PCI bus
    nvswitches: Visible[int] = 0  # How many NVSwitches are on the bus
    nodes: Visible[tuple[Node, ...]] = ()  # The GPUs' device files
    jetson: Visible[bool] = False  # It is a Jetson
    l4t: Visible[VersionText | None] = None  # The release of Jetson Linux
    wsl: Visible[bool] = False  # It is WSL
    wsl_driver: Visible[bool] = False  # Windows has supplied NVIDIA's library to WSL
    # `Docker`, `Podman`, `Apptainer`, `Kubernetes`, or `container` for another
    container: Visible[Runtime | None] = None
    build_step: Visible[bool] = False  # The signs point to an image build
    cluster: Visible[Cluster | None] = None  # Present where Slurm is
    # The loaded environment modules that bring CUDA libraries
    environment_modules: Visible[tuple[str, ...]] = ()
    rocm: Visible[Rocm] = Rocm()  # AMD's GPUs and ROCm
    package_manager: str | None = None  # the system's, such as apt-get
    shared_memory: Visible[SharedMemory | None] = None  # `/dev/shm`, where it has a size
    address_space: Visible[AddressSpace | None] = None  # Present where `ulimit -v` sets a cap

    @property
    def nvidia_cards(self) -> Visible[tuple[Card, ...]]:
        """NVIDIA's GPUs on the PCI bus."""
        return tuple(card for card in self.cards if card.vendor == "NVIDIA")

    @property
    def amd_cards(self) -> Visible[tuple[Card, ...]]:
        """AMD's GPUs on the PCI bus."""
        return tuple(card for card in self.cards if card.vendor == "AMD")

    @property
    def only_other_cards(self) -> Visible[bool]:
        """Whether the PCI bus has GPUs, and none of them is NVIDIA's."""
        return bool(self.cards) and not self.nvidia_cards

    @property
    def card_problem(self) -> Visible[int | None]:
        """On Windows, Device Manager's code for the first NVIDIA card, where each of them has one."""
        codes = [card.problem for card in self.nvidia_cards]
        return codes[0] if codes and all(codes) else None

    @property
    def device_nodes(self) -> Visible[tuple[str, ...]]:
        """One device file for each NVIDIA GPU."""
        return tuple(node.path for node in self.nodes if _GPU_NODE.fullmatch(node.path))

    @property
    def node_paths(self) -> Visible[tuple[str, ...]]:
        """The paths of the GPUs' device files."""
        return tuple(node.path for node in self.nodes)

    @property
    def nvidia_nodes(self) -> Visible[str | None]:
        """NVIDIA's device files in words, on the systems that should have them."""
        if self.system != "Linux" or self.wsl:
            return None
        paths = [path for path in self.node_paths if not _AMD_NODE.fullmatch(path)]
        return " ".join(paths) or "no /dev/nvidia* device node"

    @property
    def denied_nodes(self) -> Visible[tuple[str, ...]]:
        """The device files that keep this user from every NVIDIA GPU. A scheduler denies some on purpose."""
        return _barriers([node for node in self.nodes if not _AMD_NODE.fullmatch(node.path)], r"nvidia\d")

    @property
    def denied_amd_nodes(self) -> Visible[tuple[str, ...]]:
        """The device files that keep this user from every AMD GPU."""
        return _barriers([node for node in self.nodes if _AMD_NODE.fullmatch(node.path)], "renderD")

    @property
    def denied_group(self) -> Visible[str | None]:
        """A group that would get access, if the user joined it."""
        for node in self.nodes:
            group_may, others_may = node.mode[4:6] == "rw", node.mode[7:9] == "rw"
            if not node.usable and group_may and not others_may and node.group != "root":
                return node.group
        return None

    @property
    def module_loaded(self) -> Visible[bool]:
        """Whether the nvidia module is loaded."""
        return bool(self.kernel_module or "nvidia" in self.modules)

    @property
    def other_modules(self) -> Visible[tuple[str, ...]]:
        """What holds the NVIDIA cards, where NVIDIA's module holds none."""
        holders = tuple(dict.fromkeys(card.driver for card in self.nvidia_cards if card.driver))
        if "nvidia" in holders or self.jetson or self.system == "Windows":
            return ()
        if holders or self.module_loaded:
            return holders
        return tuple(name for name in _OPEN_DRIVERS if name in self.modules)

    @property
    def has_nvidia(self) -> Visible[bool]:
        """Whether the machine has an NVIDIA GPU, though this process may not reach it."""
        return bool(
            self.nvidia_cards or self.device_nodes or self.module_loaded or self.jetson or self.wsl_driver
        )

    @property
    def amd_only(self) -> Visible[bool]:
        """Whether its only GPUs are AMD's."""
        return bool(self.amd_cards or self.rocm.gpus) and not self.has_nvidia

    @property
    def has_gpu(self) -> Visible[bool]:
        """Whether it has a GPU that is meant for use here. A CPU container or job sees its host's, and many
        AMD CPUs hold one.
        """
        if self.rocm.gpus and self.rocm.root and "/dev/kfd" in self.node_paths:
            return True
        if self.container or (self.cluster and self.cluster.job):
            return self.wsl_driver or (bool(self.device_nodes) and not self.denied_nodes)
        return self.has_nvidia

    @property
    def limitation(self) -> Visible[str | None]:
        """Why CUDA cannot work on this system."""
        if self.system == "Darwin":
            return "macOS has had no CUDA since 10.2, and has no ROCm"
        if self.system == "Linux" and not self.libc:
            return (
                "NVIDIA's driver and wheels need glibc, and this system has another C library, such as musl"
            )
        return None


def _barriers(nodes: list[Node], per_gpu: str) -> tuple[str, ...]:
    if any(node.usable for node in nodes if re.search(per_gpu, node.path)):
        nodes = [node for node in nodes if not re.search(per_gpu, node.path)]
    return tuple(node.label for node in nodes if not node.usable)
