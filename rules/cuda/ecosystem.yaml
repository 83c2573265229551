# CUDA's packages and toolkits. A file in rules/frameworks adds its own variables and wheels to these.
# The patterns for recognising packages and reading imports are our own, and state no outside fact. Sources of the rest:
# the files behind components.yaml and searches.yaml; for build_names, conda-forge's repodata and pytorch/builder.

# The variables that steer CUDA. Only these are shown to rules and kept in snapshots.
variables: >-
  (?x:PATH|PYTHONPATH|PYTHONNOUSERSITE|VIRTUAL_ENV|CONDA_PREFIX|CONDA_OVERRIDE_CUDA|LIBRARY_PATH|CC|CXX|NVCC|
  CPATH|CUDACXX|CUDAHOSTCXX|CUDAARCHS|CUDAToolkit_ROOT|
  LD_(LIBRARY_PATH|PRELOAD)|LOADEDMODULES|WSL_DISTRO_NAME|KUBERNETES_SERVICE_HOST|container|
  (APPTAINER|SINGULARITY)_NAME|SLURM_(JOB_ID|JOB_GPUS|STEP_GPUS|GPUS_ON_NODE|CLUSTER_NAME)|
  (CUDA|CUDNN|NCCL|NVIDIA|ROCM|ROCR|HIP|HSA)_\w+)

# Packages that only carry or bind CUDA. They are judged through the frameworks that use them.
infrastructure: >-
  (?x:nvidia-.*|cuda-.*|cutensor.*|custatevec.*|cudatoolkit.*|cudnn|nccl|nvmath-python|nvtx|nvshmem.*|nccl4py|cuquantum.*|
  lib(cublas|cudnn|cufft|cufile|curand|cusolver|cusparse|npp|nvjitlink|nvjpeg|nvfatbin|cudss|nvshmem|magma).*|
  cusparselt|rocm.*)

# Packages that indexes hold only as wheels, so that an installed one cannot have been built here.
wheels_only: nvidia-.*|cuda-.*|cutensor.*|custatevec.*
# Packages that PyPI holds only as source, by their lists of files there. Their setup.py may fetch a wheel.
sources_only: flash-attn|causal-conv1d|mamba-ssm

# Signs that a package's Python code loads CUDA's libraries itself. Importing a framework that does is one too.
preload_signs: >-
  pathfinder|load_library|["'/ ]nvidia["'/.]|add_dll_directory|winmode
# A surer sign, for a package that loads them on behalf of another.
loads_wheels: load_nvidia_dynamic_lib

packages:
  # PyPI's package whose extras know which versions of the components belong to one toolkit release.
  metapackage: cuda-toolkit
  # Where the metapackage is absent, the first of these components that is installed sets the release.
  release_from: [nvrtc, nvvm, cudart]
  # Before this CUDA major, the components' versions do not tell the release.
  release_known_from: 12
  bindings: cuda-bindings
  # conda packages that hold the whole toolkit of a CUDA major, under the toolkit's version.
  conda_toolkits: {11: cudatoolkit}
  # Further conda packages that bring CUDA's runtime, under its version.
  conda_parts: [cuda, cuda-toolkit, cuda-runtime, cuda-libraries, cuda-cudart, cuda-nvrtc]
  # Where the builds that name no index are.
  usual_index: https://pypi.org/simple
  # For a package that takes any major. It runs on more drivers than 13, and on more GPUs than 11.
  preferred_major: 12

toolkits:
  # A folder that holds one of these is a toolkit.
  signs: [bin/nvcc*, nvvm, libdevice, lib*/libcudart.so*, lib*/libnvrtc.so*, include/cuda_runtime.h,
          bin/cudart64_*.dll, bin/x64/cudart64_*.dll]
  in_wheels: ['nvidia/cu[0-9]*', nvidia/cuda_nvcc]
  variables: [CUDA_HOME, CUDA_PATH]
  system: [/usr/local/cuda*, /opt/cuda]
  under_program_files: NVIDIA GPU Computing Toolkit/CUDA/v*
  debian: /usr/lib/nvidia-cuda-toolkit
  # {cudart} in searches.yaml is the toolkit of the first of these that the loader finds.
  anchors: [libcudart.so.13, libcudart.so.12]

# What makes a package with no file in rules/frameworks a GPU package, where its binaries do not.
gpu_packages:
  # It requires one of these, or one of CUDA's own packages.
  requires: cupy(-.*)?|numba-cuda|pycuda|(pytorch-)?triton
  # CUDA's own packages that only watch a GPU or find files, and so say nothing about who requires them.
  not_for_computing: nvidia-ml-py3?|nvtx|cuda-pathfinder|nvidia-(riva-client|sphinx-theme)
  # An extra of such a name says nothing of what a package's users run it with.
  extras_for_developers: test|dev|doc|lint|quality|bench|example|^ci
  # A binary with one of these names in it opens CUDA as it runs.
  opens: [libcuda.so, libcudart.so, libnvrtc.so]
  # A binary that names one of these, in one version only, needs it. Profilers, compilers and libraries for several GPUs
  # are left out: programs work without them, and NVIDIA's static libraries name them too. So is the runtime: CuPy 13
  # carries its own, and names the shared one only to ask its version.
  opens_for_work: [libcublas, libcublasLt, libcudnn, libcufft, libcurand, libcusolver, libcusparse]
  # A package has a way to CUDA if a binary links or names one of these, or its Python code shows one of these signs.
  cuda_libraries: lib(cu(da|blas|dnn|fft|rand|solver|sparse|tensor)|nv(rtc|vm|infer|JitLink|cuvid|jpeg|optix)|nccl|npp)
  python_signs: >-
    (?m)^\s*(import|from) (torch|cupy|pycuda|triton|jax|tensorflow|paddle|warp|taichi|cuda|numba\.cuda|numba import cuda)\b|libcuda|nvcc|nvrtc
  # What a binary says where its CUDA code was left out. The words are among the symptoms of cpu-build.
  says_no_cuda: '[Nn]ot (compiled|built) with (CUDA|GPU)|([Cc]ompiled|[Bb]uilt) without (CUDA|GPU)'
  # Other ways to a GPU, by their libraries. An OpenCL loader that is linked in, as in lightgbm 4.7.0, names its folder.
  back_ends: {Vulkan: libvulkan, SYCL: libsycl|libze_loader, ROCm: libamdhip, OpenCL: libOpenCL|/etc/OpenCL/vendors}
  named: .*-(gpu|cuda\d*x?|cu\d\d+)
  # A broken pin on one of these is worth a warning, whichever GPU package declares it.
  pins: torch|(pytorch-)?triton|numpy|jax|jaxlib|tensorflow|cupy(-.*)?|numba(-cuda)?

# How to read a watched import.
imports:
  # Binaries and libraries of back ends for other vendors, whose failure to load is normal.
  other_back_ends: '(?i:amdhip|hiprtc|libhip|libroc|rocm|opencl|vulkan|sycl|libze_|[_-]xpu|[_-]hip\b)|HIP'
  # Binaries with these names serve one architecture or instruction set.
  one_architecture: (?i)sm_?\d\d|_(9|1\d)0[af]\b|fa[34]|hopper|blackwell|mxfp|avx\w*
  # The names of compiled modules.
  compiled: (?i)^_+(c|ext|ops|kernels?|lib\w*)(_|\b)|cuda|_(c|ext|kernels?|ops)$
  # Where there is no GPU, an import that fails with these words may only lack one. No two packages word it alike.
  needs_gpu: >-
    (?ix: (?<![\w./-])(gpus?|drivers?|accelerators?)(?![\w/-]) | (cuda|no)[\w -]{0,20}\bdevices?\b | cuda\ (is\ )?(not\ |un)available |
    cudaError(InsufficientDriver|NoDevice) | CUDA_ERROR_(NO_DEVICE|NOT_INITIALIZED) | cuInit |
    libcuda\.so | nvcuda\.dll | libnvidia-ml | NVML | nvidia-smi | cuda\.is_available )
  # What these functions say beside a GPU. Source: torch 2.6.0 (cuda/__init__.py, utils/_triton.py).
  with_a_gpu:
    torch.cuda.is_available: 'True'
    torch.cuda.device_count: '1'
    torch.cuda.current_device: '0'
    torch.cuda.get_device_capability: (8, 0)
    torch.utils._triton.has_triton: 'True'
  # A module, and its method that takes the object which asks the GPU. Source: Triton 3.2.0 (runtime/driver.py).
  driver_setters: {triton.runtime: driver.set_active}
  # A printed line that tells of a failed call of the driver, by the groups of functions in cuda.h.
  failed_driver_call: >-
    (?mx: ^(?=.*(?i:error|fail)) .*\bcu(Ctx|Device|Driver|Event|Func|GetProc|Graph|Launch|Library|Link|Mem|Module|Stream)[A-Z].* )
  # Such a line only says that the driver has not started or has no GPU, if it holds one of these results.
  no_device: (?i)NOT_INITIALI[SZ]ED|NO_?DEVICE|INVALID_DEVICE|initiali[sz]ation error|no CUDA|(error|code|status)\W+(3|100|101)\b
  # Some imports ask a model hub, or start an installer.
  offline: {HF_HUB_OFFLINE: 1, PIP_NO_INDEX: 1, UV_OFFLINE: 1}
  # Commands that an import may not start. unsloth runs ldconfig where a library does not link.
  forbidden_commands: \b(sudo|apt(-get)?|(pip3?|conda) install|ldconfig(?! +(-\w*[pN]|--print-cache)))\b
  # System libraries for media, by their project. A package that came as a dependency may never be asked for media.
  media_libraries: {FFmpeg: 'lib(av(codec|device|filter|format|util)|sw(resample|scale))\.so', SoX: libsox\.so}

# How a build shows where there are no files to read, as in a lock. A group is the CUDA or ROCm version's digits.
build_names:
  # A wheel's local version label. PyTorch's index also has a folder of each label's name.
  labels: {cuda: 'cu(?:da)?(\d\d\d?)', rocm: 'rocm(\d+\.\d+)', cpu: cpu}
  # conda-forge writes cuda126, RAPIDS cuda12, and the pytorch channel cuda12.4 or cu124.
  conda_builds: {cuda: '(?:^|_)cu(?:da)?_?(\d\d(?:\.?\d)?(?!\d))?(?![a-z])', rocm: rocm, cpu: '(?:^|_)cpu'}
  packages: {cuda: '-cu(?:da)?-?(1\d)x?(?:-|$)', cpu: -cpu$}
  # The end of an index's or a page's address, whose group may be such a label: /cu118, /cu118/torch_stable.html.
  folder: '/([^/]+)(?:/torch[a-z_]*(?:\.html)?|/simple)?/?$'
  # Pages of links that offer only other packages than torch and its makers' add-ons.
  add_on_pages: data\.pyg\.org|download\.openmmlab\.com|storage\.googleapis\.com/jax-releases
