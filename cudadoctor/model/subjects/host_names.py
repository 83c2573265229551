"""The names that rules see of the environment, the machine and the driver."""

from __future__ import annotations

from cudadoctor.model.facts.driver import CompatLibrary, Driver, DriverLibrary, Gpu, Nvml
from cudadoctor.model.facts.environment import Environment, Installer, Kernel, Project
from cudadoctor.model.facts.host import AddressSpace, Card, Cluster, Host, Node, SharedMemory
from cudadoctor.model.facts.rocm import Rocm
from cudadoctor.model.facts.variables import VariableChange
from cudadoctor.model.facts.visible_devices import VisibleDevices
from cudadoctor.model.subjects import from_tables
from cudadoctor.model.subjects.file_names import FILE
from cudadoctor.model.subjects.joined import Run
from cudadoctor.model.subjects.types import BOOL, INT, TEXT, TEXTS, VERSION, Name, list_of, record

INSTALLER = record(
    "installer",
    Installer,
    name=Name(TEXT, "Such as `pip`, `uv` or `micromamba`"),
    command=Name(TEXTS, "The words that start it"),
)

PROJECT = record(
    "project",
    Project,
    tool=Name(TEXT, "`uv`, `poetry`, `pdm` or `pixi`"),
    folder=Name(TEXT, "The folder that holds its lock file"),
)

KERNEL = record(
    "Jupyter kernel",
    Kernel,
    name=Name(TEXT, "As `jupyter kernelspec list` gives it. Absent for a check from one of its cells"),
    file=Name(TEXT, "Its `kernel.json`. Absent likewise"),
)

ENVIRONMENT = record(
    "environment",
    Environment,
    prefix=Name(TEXT, "Its folder"),
    python=Name(TEXT, "Its interpreter"),
    python_version=Name(VERSION, "That interpreter's version"),
    kind=Name(TEXT, "`venv`, `conda` or `system`"),
    chosen_by=Name(TEXT, "`--env`, `--kernel`, `VIRTUAL_ENV`, `CONDA_PREFIX`, `./.venv` or `PATH`"),
    kernel=Name(KERNEL, "The Jupyter kernel under whose variables it is examined"),
    linkage=Name(TEXT, "How its interpreter gets the C library, on Linux: `glibc`, `musl` or `static`"),
    platform=Name(TEXT, "As `sys.platform` gives it"),
    machine=Name(TEXT, "Such as `x86_64` or `aarch64`"),
    site_packages=Name(TEXTS, "Its package folders. Packages are installed in the first"),
    user_site=Name(TEXT, "The user's package folder, where that is in use"),
    sys_path=Name(TEXTS, "The folders of `sys.path`"),
    include=Name(TEXT, "Where `Python.h` belongs"),
    pip=Name(INSTALLER, "What installs its Python packages"),
    conda=Name(INSTALLER, "What installs its conda packages"),
    channels=Name(TEXTS, "Its conda channels"),
    project=Name(PROJECT, "The tool that syncs it from a lock file"),
    externally_managed=Name(BOOL, "The system's package manager owns it (PEP 668)"),
    writable=Name(BOOL, "This user can change it"),
    unfinished_repair=Name(BOOL, "A `fix` was interrupted, or is running"),
    pending=Name(list_of(record("variable change", VariableChange)), "Repairs that await a new activation"),
    pending_variables=Name(TEXTS, "The variables that those change"),
    scripts_without_repairs=Name(TEXTS, "Activation scripts that have lost the saved variable changes"),
    overriding_scripts=Name(TEXTS, "Activation scripts that run later, and set a repaired variable again"),
)

GPU = record(
    "GPU",
    Gpu,
    index=Name(INT, "Its number"),
    name=Name(TEXT, "Such as `NVIDIA L4`"),
    capability=Name(VERSION, "Such as 8.9"),
    gfx=Name(TEXT, "An AMD GPU's target, such as `gfx90a`"),
    architecture=Name(TEXT, "Such as `sm_89` or `gfx90a`"),
    memory_mib=Name(INT, "Its memory"),
    pci_id=Name(TEXT, "Its address on the PCI bus"),
    fault=Name(TEXT, "Why it could not be described or opened"),
    error=Name(INT, "The code of that failure"),
    uuid=Name(TEXT, "Such as `GPU-8932f937-…`"),
    compute_mode=Name(TEXT, "`exclusive` or `prohibited`"),
    free_mib=Name(INT, "The memory that was free before the check"),
    context_mib=Name(INT, "What opening a context took of that"),
    mig=Name(TEXTS, "Where MIG is on, the UUIDs of its instances. Only in NVML's list"),
    label=Name(TEXT, "Its name and architecture"),
    title=Name(TEXT, "Such as `GPU 0`"),
)

CARD = record("card", Card, label=Name(TEXT, "Its vendor, its PCI address and the module that holds it"))
NODE = record("device file", Node, label=Name(TEXT, "Its path, mode and group"))

CLUSTER = record(
    "cluster",
    Cluster,
    job=Name(TEXT, "The Slurm job's id. Absent outside a job"),
    job_has_gpus=Name(BOOL, "The job was given GPUs"),
)

SHARED_MEMORY = record(
    "shared memory",
    SharedMemory,
    size_mib=Name(INT, "Its size"),
    free_mib=Name(INT, "How much of that is free"),
    label=Name(TEXT, "Both, in words"),
)

ADDRESS_SPACE = record(
    "address space",
    AddressSpace,
    limit_mib=Name(INT, "The most that a process may map"),
    can_be_lifted=Name(BOOL, "There is no hard limit, so `ulimit` can lift it"),
    refused=Name(TEXTS, "What failed for want of address space"),
)

ROCM = record(
    "ROCm",
    Rocm,
    root=Name(TEXT, "The folder of the ROCm that is installed"),
    version=Name(VERSION, "Its version"),
    label=Name(TEXT, "Both, in words"),
    hipcc=Name(TEXT, "The path of its compiler"),
    libraries=Name(TEXTS, "The paths of its libraries"),
    kernel_module=Name(TEXT, "The version of amdgpu. The kernel's own copy has none"),
    gpus=Name(list_of(GPU), "The AMD GPUs"),
    targets=Name(TEXTS, "Their true targets"),
    generations=Name(TEXTS, "The generations of those targets", compute=from_tables.generations),
    override=Name(TEXT, "The target that HSA_OVERRIDE_GFX_VERSION names"),
    override_generation=Name(TEXT, "That target's generation", compute=from_tables.override_generation),
    overridden=Name(BOOL, "The override is no target that is here"),
    hidden_by=Name(TEXT, "The setting that hides every AMD GPU"),
)

HOST = record(
    "host",
    Host,
    system=Name(TEXT, "`Linux`, `Windows` or `Darwin`"),
    description=Name(TEXT, "The system, its release and the processor"),
    limitation=Name(TEXT, "Why CUDA cannot work on this system"),
    libc=Name(VERSION, "The version of glibc"),
    kernel=Name(TEXT, "The running kernel's release"),
    kernel_module=Name(VERSION, "The version of the loaded nvidia module"),
    module_loaded=Name(BOOL, "That module is loaded"),
    modules=Name(TEXTS, "The loaded kernel modules that concern a GPU"),
    other_modules=Name(TEXTS, "What holds the NVIDIA cards, where NVIDIA's module holds none"),
    module_kernels=Name(TEXTS, "Where a card has no module: the kernels that have one on disk"),
    secure_boot=Name(TEXT, "Where a card has no module: `on`, if Secure Boot is"),
    cards=Name(list_of(CARD), "The GPUs on the PCI bus"),
    nvidia_cards=Name(list_of(CARD), "NVIDIA's among them"),
    amd_cards=Name(list_of(CARD), "AMD's among them"),
    nvswitches=Name(INT, "How many NVSwitches are on the bus"),
    nodes=Name(list_of(NODE), "The GPUs' device files"),
    node_paths=Name(TEXTS, "Their paths"),
    device_nodes=Name(TEXTS, "Of those, one for each NVIDIA GPU"),
    nvidia_nodes=Name(TEXT, "NVIDIA's device files in words, on the systems that should have them"),
    denied_nodes=Name(TEXTS, "The device files that keep this user from every NVIDIA GPU"),
    denied_amd_nodes=Name(TEXTS, "The same for AMD's GPUs"),
    denied_group=Name(TEXT, "A group that would get access"),
    has_nvidia=Name(BOOL, "The machine has an NVIDIA GPU, though this process may not reach it"),
    amd_only=Name(BOOL, "Its only GPUs are AMD's"),
    has_gpu=Name(BOOL, "It has a GPU that is meant for use here"),
    jetson=Name(BOOL, "It is a Jetson"),
    l4t=Name(VERSION, "The release of Jetson Linux"),
    wsl=Name(BOOL, "It is WSL"),
    wsl_driver=Name(BOOL, "Windows has supplied NVIDIA's library to WSL"),
    container=Name(TEXT, "`Docker`, `Podman`, `Apptainer`, `Kubernetes`, or `container` for another"),
    gpu_option=Name(TEXT, "How that runtime is told to pass GPUs", compute=from_tables.gpu_option),
    build_step=Name(BOOL, "The signs point to an image build"),
    cluster=Name(CLUSTER, "Present where Slurm is"),
    environment_modules=Name(TEXTS, "The loaded environment modules that bring CUDA libraries"),
    rocm=Name(ROCM, "AMD's GPUs and ROCm"),
    shared_memory=Name(SHARED_MEMORY, "`/dev/shm`, where it has a size"),
    address_space=Name(ADDRESS_SPACE, "Present where `ulimit -v` sets a cap"),
)

DRIVER_LIBRARY = record(
    "driver library",
    DriverLibrary,
    name=Name(TEXT, "The name that it is asked for by"),
    copy=Name(FILE, "The file"),
    kind=Name(TEXT, "`real`, `stub`, `compat`, `wsl` or `broken`"),
)

COMPAT_LIBRARY = record(
    "compat library",
    CompatLibrary,
    path=Name(TEXT, "The file"),
    cuda=Name(VERSION, "The CUDA that it supplies, where it says so"),
    label=Name(TEXT, "Both, in words"),
)

NVML = record(
    "NVML",
    Nvml,
    works=Name(BOOL, "It reached the kernel module"),
    error=Name(INT, "The code with which it refused to start"),
    failure=Name(TEXT, "A hang or a crash"),
    label=Name(TEXT, "Its error, or how many GPUs it sees", compute=from_tables.nvml_label),
    version=Name(VERSION, "The driver's version"),
    gpus=Name(list_of(GPU), "Every GPU, whatever CUDA_VISIBLE_DEVICES says"),
    count=Name(INT, "How many there are"),
    lost=Name(TEXTS, "Those that fell off the bus or need a reset", compute=from_tables.lost_gpus),
    without_instances=Name(TEXTS, "Those with MIG on and no instance"),
    restricted=Name(TEXTS, "Those in exclusive or prohibited compute mode"),
    prohibited=Name(BOOL, "Every one is in prohibited mode"),
    needs_subnet_manager=Name(
        BOOL,
        "Their NVSwitches also need NVLSM",
        compute=from_tables.needs_subnet_manager,
    ),
    persistent=Name(BOOL, "Every one is in persistence mode"),
)

VISIBLE_DEVICES = record(
    "device list",
    VisibleDevices,
    visible=Name(TEXTS, "The entries that count"),
    fault=Name(TEXT, "Why the list ends early"),
    dropped=Name(TEXTS, "Good entries after the bad one"),
    unverified=Name(BOOL, "It names a UUID that could not be checked"),
)

DRIVER = record(
    "driver",
    Driver,
    version=Name(VERSION, "Such as 550.54.14"),
    cuda=Name(VERSION, "The newest CUDA that it supports"),
    cuda_below=Name(VERSION, "For a driver older than the tables, in place of `cuda`: their first release"),
    cuda_limit=Name(TEXT, "Either of the two in words, such as `at CUDA 12.2`"),
    label=Name(TEXT, "Its version and its CUDA"),
    library=Name(DRIVER_LIBRARY, "The `libcuda.so.1` that loads"),
    unversioned=Name(DRIVER_LIBRARY, "The `libcuda.so` that loads"),
    host_library=Name(DRIVER_LIBRARY, "A real `libcuda.so.1` that loses or is never reached"),
    compat=Name(COMPAT_LIBRARY, "For a declared target, the forward-compatibility library that gives `cuda`"),
    own_cuda=Name(VERSION, "That target's CUDA without the library"),
    unused_compat=Name(TEXTS, "The forward-compatibility libraries that are here, and play no part"),
    missing=Name(BOOL, "The loader was asked, and finds no library"),
    doubt=Name(TEXT, "Why the loader could not be asked"),
    started=Name(BOOL, "cuInit succeeded"),
    start_seconds=Name(INT, "What cuInit took"),
    timed_out=Name(BOOL, "One of its calls ran out of time"),
    init_error=Name(INT, "The code with which cuInit failed"),
    init_error_name=Name(TEXT, "That code's name"),
    refusal=Name(TEXT, "Both, in words"),
    failure=Name(TEXT, "A hang, a crash or the loader's refusal"),
    trouble=Name(TEXT, "In words, that it is missing or that it refuses"),
    nvml=Name(NVML, "What the management library says, where there is one"),
    mask=Name(VISIBLE_DEVICES, "CUDA_VISIBLE_DEVICES, where it is set"),
    masked=Name(BOOL, "That variable is why there is no GPU"),
    finds_no_gpu=Name(BOOL, "It loads and finds no GPU, through no fault of that variable"),
    gpus=Name(list_of(GPU), "The GPUs that CUDA sees, or those of `--gpu`"),
    count=Name(INT, "How many there are"),
    usable=Name(list_of(GPU), "Those that could be opened"),
    taken=Name(TEXTS, "Those that another process holds, or that are in prohibited mode"),
    prohibited=Name(BOOL, "Every one is in prohibited mode"),
    full=Name(TEXTS, "Those that have too little memory left for a test"),
    unusable=Name(TEXTS, "Those that fail for another reason"),
    has_amd=Name(BOOL, "One of the declared GPUs is AMD's"),
    amd_only=Name(BOOL, "All of them are"),
    data_centre=Name(
        BOOL, "Every GPU takes a forward-compatibility library", compute=from_tables.is_data_centre
    ),
)

RUN = record(
    "run",
    Run,
    build=Name(BOOL, "The GPU is elsewhere: `--build`, `--driver` or `--gpu`"),
    quick=Name(BOOL, "There are no live tests"),
    lock=Name(BOOL, "A lock file is judged, and nothing is installed"),
    gpu_meant=Name(BOOL, "A GPU is here, or `--build` says that there will be one"),
    driver_needed=Name(BOOL, "NVIDIA's driver should work on this machine"),
    gpu_users=Name(TEXTS, "The frameworks that were installed for a GPU"),
    cuda_users=Name(TEXTS, "Those of them that need NVIDIA's driver, add-ons apart"),
    unversioned_driver_users=Name(TEXTS, "Those that try `libcuda.so` first"),
    cuda_majors=Name(list_of(INT), "The CUDA majors that they are built for"),
    driver_ptx=Name(VERSION, "The newest PTX that the driver can compile"),
)
