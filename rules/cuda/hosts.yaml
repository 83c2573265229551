# What is known about drivers, GPUs and containers. What stands under `windows` is laid over its entry there.
driver:
  library: libcuda.so.1
  unversioned: libcuda.so  # some packages try this name first
  management_library: libnvidia-ml.so.1
  # Every library that comes with the driver. They are the host's, and have rules of their own.
  files: lib(cuda|nvidia-[\w-]+|nvcuvid)\.so
  # These also lie in the driver's folder, so a folder that holds no others supplies only the driver.
  neighbours: lib(cuda\.|cudadebugger|nvidia-|nvcuvid|nvoptix)
  # The names that each library exports. cuFile's also start with cu.
  calls: {libcuda.so.1: 'cu[A-Z](?!ile)', libnvidia-ml.so.1: 'nvml[A-Z]'}
  # What people call them when they ask `why`.
  spellings: {driver: libcuda.so.1, cuda: libcuda.so.1, libcuda: libcuda.so.1,
              nvml: libnvidia-ml.so.1, nvidia-ml: libnvidia-ml.so.1, libnvidia-ml: libnvidia-ml.so.1}
  wsl_folder: /usr/lib/wsl/lib  # Source: the NVIDIA Container Toolkit, pkg/nvcdi/driver-wsl.go.
  # Source: the NVIDIA Container Toolkit, cmd/nvidia-cdi-hook/cudacompat and pkg/nvcdi/lib-csv.go.
  compat:
    pattern: compat(_orin)?(/lib(\.real)?)?$  # the folder of a forward-compatibility library
    folders: [/usr/local/cuda/compat, /usr/local/cuda/compat_orin]  # those that the toolkit can put first
    orin_folder: compat_orin
    orin: 8.7
  # Sources: the NVIDIA Container Toolkit, pkg/lookup/library.go and its tests for Jetson; ldconfig(8); the README
  # of GKE's device plug-in; the import of unsloth, for Colab; add-driver-runpath in nixpkgs; Apptainer's process_linux.go.
  folders:
    - /usr/lib/x86_64-linux-gnu
    - /usr/lib/aarch64-linux-gnu
    - /usr/lib64
    - /usr/lib
    - /usr/lib/aarch64-linux-gnu/nvidia  # Jetson
    - /usr/lib/aarch64-linux-gnu/tegra   # Jetson
    - /usr/local/nvidia/lib64            # Kubernetes on GKE
    - /usr/lib64-nvidia                  # Colab
    - /run/opengl-driver/lib             # NixOS
    - /.singularity.d/libs               # Apptainer
  windows:
    library: nvcuda.dll
    management_library: nvml.dll
    files: (?i)nv(cuda|ml|cuvid|api64|encodeapi64)\.dll
    calls: {nvcuda.dll: 'cu[A-Z](?!ile)', nvml.dll: 'nvml[A-Z]'}
    spellings: {driver: nvcuda.dll, cuda: nvcuda.dll, nvcuda: nvcuda.dll, nvml: nvml.dll}

# Source: the NVML_ERROR_* constants in nvidia-ml-py 13.620.70.
nvml:
  errors:
    4: insufficient permissions
    9: driver not loaded
    15: GPU is lost
    16: GPU requires a reset
    17: GPU access blocked by the operating system
    18: driver/library version mismatch
    999: unknown error
  lost: [15, 16]
  # nvidia-smi reports a GPU that fell off the bus as "Unable to determine the device handle: Unknown Error".
  lost_device: [15, 16, 999]

# The names of the data-centre GPUs, which take a forward-compatibility library, and the capabilities that only they
# have. Sources: NVIDIA's "Forward Compatibility"; the product names in the README of open-gpu-kernel-modules.
data_centre_gpus: >-
  (?ix)^(?!.*(GeForce|Quadro|Active)).*\b(Tesla|Server\ Edition|sm_(80|90|100|103)|K80|[MP]40|P4|P100|V100S?|T4G?|
  A2|A10[GM]?|A16|A30|A40|A100X?|AX?800|PG50\d|L2|L4|L20|L40S?|H20|H100|G?H200|H800|B100|G?B[23]00)\b

# On HGX and DGX boards with these, the NVSwitches are no PCI devices, and need the NVLink Subnet Manager.
# Sources: NVIDIA's Fabric Manager user guide; the nvidia-driver script of NVIDIA/gpu-driver-container.
subnet_manager_gpus: \bB[123]00\b

# What glibc's loader, Python and C++ say when a mapping is refused.
no_address_space: failed to map segment|cannot map zero-fill pages|Cannot allocate memory|\bMemoryError|bad_alloc

# The innermost first: a pod or an Apptainer image made from a Docker image may hold Docker's mark as well.
# The options are from the NVIDIA Container Toolkit's manual and Apptainer's "GPU Support".
containers:
  - name: Apptainer
    variables: [APPTAINER_NAME, SINGULARITY_NAME]
    files: [/.singularity.d]
    gpu_option: apptainer exec --nv
  - name: Kubernetes
    variables: [KUBERNETES_SERVICE_HOST]
    files: [/var/run/secrets/kubernetes.io]
    gpu_option: 'resources.limits with nvidia.com/gpu: 1'
  - name: Podman
    files: [/run/.containerenv]
    gpu_option: podman run --device nvidia.com/gpu=all
  - name: Docker
    files: [/.dockerenv]
    gpu_option: docker run --gpus all
    jetson_gpu_option: docker run --runtime nvidia
  - name: container
    variables: [container]
    files: [/run/systemd/container]
    kernel: 'SMP Sun Jan 10 15:06:54 PST 2016'  # gVisor's, from pkg/sentry/kernel/version
    gpu_option: the runtime's GPU option, such as --gpus all

amd:
  # Targets that stand for several GPUs. Source: LLVM's AMDGPU user guide, "Generic processors".
  generic_targets:
    gfx9-generic: gfx90[02469c]
    gfx9-4-generic: gfx9[45].
    gfx10-1-generic: gfx101.
    gfx10-3-generic: gfx103.
    gfx11-generic: gfx11..
    gfx12-generic: gfx12..
    amdgcnspirv: gfx.*
  # The part of a target that names its generation. The gfx9 lines (Vega, MI200, MI300) differ among
  # themselves; from RDNA on, the major decides.
  generation: gfx9\w*(?=\w$)|gfx\w+(?=\w\w$)
  # The usual values of HSA_OVERRIDE_GFX_VERSION: one for the rest of RDNA 2, and one for the rest of RDNA 3.
  # Source: Ollama's docs/gpu.mdx.
  overrides: {gfx1030: 10.3.0, gfx1100: 11.0.0}
  libraries: lib(amdhip64|hsa-runtime64|hip[a-z]+|roc[a-z]+|MIOpen|rccl)\.so\.\d+

# Windows alone. Sources: microsoft/onnxruntime pull request 21005; the imports of torch 2.5.1, 2.9.1 and 2.16.0.
cpp_runtime:
  files: (?i)(msvcp|vcruntime|vcomp|concrt)140(_\w+)?\.dll
  library: msvcp140.dll
  # A DLL that imports the first without the second makes its mutexes itself.
  lock: _Mtx_lock
  old_mutex: _Mtx_init_in_situ
  # Under Wine, such DLLs crashed with conda-forge's runtime 14.29, and loaded with its 14.38.
  serves_new_mutex: 14.38

# The folders include and libs, which an embedded Python lacks. Any release of a series serves the whole series.
# Sources: conda-forge's index for win-64; README.md of woct0rdho/triton-windows.
python_files:
  address: https://conda.anaconda.org/conda-forge/win-64
  packages:
    3.9: {file: python-3.9.23-h8c5b53a_0_cpython.conda, sha256: 07b9b6dd5e0acee4d967e5263e01b76fae48596b6e0e6fb3733a587b5d0bcea5}
    3.10: {file: python-3.10.21-hc20f281_0_cpython.conda, sha256: 5fdfb98ba1a884e2f701fec9b0f59350281c9f160d193721bb3d502fcdebafbd}
    3.11: {file: python-3.11.16-hb12b558_0_cpython.conda, sha256: 2d6b42b3749d92a07ebb74fb02e1c4a3b8082cc2dede986351f8fd07a803de56}
    3.12: {file: python-3.12.14-hb12b558_0_cpython.conda, sha256: 0911d8c3e93d5746e7cb1d8f76ba680aa7cbdf90a68dcd697e641e9f761642af}
    3.13: {file: python-3.13.15-h254dcb4_101_cp313.conda, sha256: 9e90afd4b0ce8dbc01ce2c38d3988d344cc5764550b00d6d4a377556435d8f32}
    3.14: {file: python-3.14.7-h53f6dd8_101_cp314.conda, sha256: 6a23a13d3ec5c48903bb2ad19a29c4346598481c276400f9954c76742d7822a5}
