# The orders in which packages look for a file. The first folder that holds it wins.
#
#   {site}      each site-packages folder        {sys_path}  each folder of sys.path
#   {package}   the folder that holds the framework's module
#   {wheel}     the component's folder in its wheel, for each CUDA major that the search takes
#   {toolkit}   each of the component's folders in a toolkit
#   {conda}     the prefix, if it is conda's     {prefix}    the prefix
#   {root}      the step's root                  {PATH}      each entry of PATH
#   {nvcc}      the toolkit of the nvcc on PATH  {cudart}    the toolkit of the runtime that the loader finds
#   {include}   Python's header folder           {beside}    the folder of the binary that opens the file
searches:
  # ld.so(8). The real loader is asked.
  loader:
    steps: [{via: loader, loader: true}]

  # What a library opens of its own parts. Wheels differ in their RUNPATH, so its folder always counts.
  parts:
    steps: [{via: loader, loader: true}, {via: beside the library, folders: ['{beside}']}]

  # cuda-pathfinder 1.10.2: load_nvidia_dynamic_lib. It cannot be told a major.
  pathfinder:
    majors: [13, 12]
    root_variable: CUDA_PATH
    steps:
      - {via: site-packages, folders: ['{site}/{wheel}']}
      - {via: conda, root: [$CONDA_PREFIX], folders: ['{root}/{toolkit}']}
      - {via: system-search, loader: true}
      - {via: CUDA_PATH, root: [$CUDA_PATH, $CUDA_HOME], folders: ['{root}/{toolkit}']}
      - {via: system-ctk-root, folders: ['{cudart}/{toolkit}']}
    windows:
      steps:
        - {via: site-packages, folders: ['{site}/{wheel}']}
        - {via: conda, root: [$CONDA_PREFIX], folders: ['{root}/Library/{toolkit}']}
        - {via: system-search, loader: true}
        - {via: CUDA_PATH, root: [$CUDA_PATH, $CUDA_HOME], folders: ['{root}/{toolkit}']}

  # cuda-pathfinder 1.10.2: find_nvidia_header_directory.
  pathfinder-headers:
    majors: [13, 12]
    root_variable: CUDA_PATH
    steps:
      - {via: site-packages, folders: ['{site}/{wheel}']}
      - {via: conda, root: [$CONDA_PREFIX], folders: ['{root}/targets/*/include']}
      - {via: CUDA_PATH, root: [$CUDA_PATH, $CUDA_HOME], folders: ['{root}/{toolkit}']}
      - {via: system-ctk-root, folders: ['{cudart}/{toolkit}']}
    windows:
      steps:
        - {via: site-packages, folders: ['{site}/{wheel}']}
        - {via: conda, root: [$CONDA_PREFIX], folders: ['{root}/Library/{toolkit}']}
        - {via: CUDA_PATH, root: [$CUDA_PATH, $CUDA_HOME], folders: ['{root}/{toolkit}']}

  # CuPy 13.6.0: _get_include_dir_from_conda_or_wheel, then _get_cuda_path, which ignores CUDA_HOME.
  cupy-13-headers:
    root_variable: CUDA_PATH
    steps:
      - {via: conda, folders: ['{conda}/{toolkit}']}
      - {via: site-packages, folders: ['{site}/{wheel}']}
      - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/include']}
      - {via: nvcc on PATH, folders: ['{nvcc}/include']}
      - {via: system, folders: [/usr/local/cuda/include]}
    windows:
      steps:
        - {via: conda, folders: ['{conda}/Library/include']}
        - {via: site-packages, folders: ['{site}/{wheel}']}
        - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/include']}
        - {via: nvcc on PATH, folders: ['{nvcc}/include']}

  # numba 0.68.1, cuda/cuda_paths.py. A stale or empty variable ends the search.
  numba:
    majors: [13, 12, 11]
    root_variable: CUDA_HOME
    empty_is_set: true
    steps:
      - {via: Conda environment, folders: ['{conda}/lib', '{conda}/{toolkit}']}
      - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/{toolkit}'], final: true}
      - {via: System, root: [/usr/local/cuda], folders: ['{root}/{toolkit}'], final: true}
      - {via: Debian package, folders: [/usr/lib/nvidia-cuda-toolkit/libdevice]}
      - {via: loader, loader: true}
    windows:
      steps:
        - {via: Conda environment, folders: ['{conda}/Library/{toolkit}', '{conda}/Library/bin']}
        - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/{toolkit}'], final: true}

  # numba-cuda 0.30.4, cuda_paths.py.
  numba-cuda-libdevice:
    majors: [12, 13]
    root_variable: CUDA_HOME
    empty_is_set: true
    steps:
      - {via: Conda environment, folders: ['{conda}/{toolkit}']}
      - {via: NVIDIA NVCC Wheel, folders: ['{site}/{wheel}']}
      - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/{toolkit}'], final: true}
      - {via: System, folders: ['/usr/local/cuda/{toolkit}']}
    windows:
      steps:
        - {via: Conda environment, folders: ['{conda}/Library/{toolkit}']}
        - {via: NVIDIA NVCC Wheel, folders: ['{site}/{wheel}']}
        - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/{toolkit}'], final: true}

  # torch 2.6.0 to 2.16.0 (_preload_cuda_deps) and jax-cuda12-pjrt 0.12.1 (_load_nvidia_libraries) try the
  # CUDA 11 and 12 folders first, whatever their own major. torch also looks outside the nvidia folder.
  preload:
    majors: [12, 11, 13]
    knows_earlier_folders: true
    steps: [{via: a preload, folders: ['{sys_path}/{wheel}']}]

  # torch 2.16.0, utils/cpp_extension.py. The variable is not validated.
  torch-toolkit:
    majors: [13]
    root_variable: CUDA_HOME
    steps:
      - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/bin'], final: true}
      - {via: PATH, folders: ['{PATH}']}
      - {via: system, folders: [/usr/local/cuda/bin]}
    windows:
      steps:
        - {via: CUDA_HOME, root: [$CUDA_HOME, $CUDA_PATH], folders: ['{root}/bin'], final: true}
        - {via: PATH, folders: ['{PATH}']}
        - {via: Program Files, root: [$PROGRAMFILES], folders: ['{root}/NVIDIA GPU Computing Toolkit/CUDA/v*.*/bin']}

  # CMake 3.25, CMakeDetermineCUDACompiler.cmake. It knows neither CUDA_HOME nor /usr/local/cuda.
  cmake-nvcc:
    steps:
      - {via: PATH, folders: ['{PATH}']}
      - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/bin']}

  # A package that loads the wheels of its own major by path, before it asks the loader, as in
  # onnxruntime-gpu 1.32.0, _get_nvidia_dll_paths.
  wheels:
    steps:
      - {via: site-packages, folders: ['{sys_path}/{wheel}']}
      - {via: loader, loader: true}
    windows:
      steps:
        - {via: site-packages, folders: ['{sys_path}/{wheel}', '{sys_path}/torch/lib']}
        - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/{toolkit}']}
        - {via: loader, loader: true}

  # jax 0.12.1 (_src/lib/__init__.py) names a root, and XLA's own list follows, as in xla-tools.
  jax:
    majors: [13, 12]
    root_variable: CUDA_ROOT
    steps:
      - {via: CUDA_ROOT, root: [$CUDA_ROOT], folders: ['{root}/{toolkit}']}
      - {via: site-packages, folders: ['{sys_path}/{wheel}']}
      - {via: XLA_FLAGS, root: ['$XLA_FLAGS:--xla_gpu_cuda_data_dir'], folders: ['{root}/{toolkit}']}
      - {via: PATH, folders: ['{PATH}']}
      - {via: CUDA_HOME, root: [$CUDA_HOME], folders: ['{root}/{toolkit}']}
      - {via: system, folders: ['/usr/local/cuda/{toolkit}', '/opt/cuda/{toolkit}', '{prefix}/{toolkit}']}

  # openxla/xla, cuda_root_path.cc, as TensorFlow 2.22.0 has it. A system toolkit beats the wheel.
  xla:
    root_variable: CUDA_HOME
    steps:
      - {via: XLA_FLAGS, root: ['$XLA_FLAGS:--xla_gpu_cuda_data_dir'], folders: ['{root}/{toolkit}']}
      - {via: CUDA_HOME, root: [$CUDA_HOME], folders: ['{root}/{toolkit}']}
      - {via: system, folders: ['/usr/local/cuda/{toolkit}', '/opt/cuda/{toolkit}']}
      - {via: site-packages, folders: ['{package}/{wheel}']}
      - {via: the prefix, folders: ['{prefix}/{toolkit}']}

  # openxla/xla, FindCudaExecutable in subprocess_compilation.cc.
  xla-tools:
    root_variable: CUDA_HOME
    steps:
      - {via: XLA_FLAGS, root: ['$XLA_FLAGS:--xla_gpu_cuda_data_dir'], folders: ['{root}/{toolkit}']}
      - {via: PATH, folders: ['{PATH}']}
      - {via: CUDA_HOME, root: [$CUDA_HOME], folders: ['{root}/{toolkit}']}
      - {via: system, folders: ['/usr/local/cuda/{toolkit}', '/opt/cuda/{toolkit}']}
      - {via: site-packages, folders: ['{package}/{wheel}']}
      - {via: the prefix, folders: ['{prefix}/{toolkit}']}

  # triton 3.1.0 and 3.9.0 bring their own.
  triton:
    steps:
      - {via: bundled, folders: ['{package}/triton/backends/nvidia/bin', '{package}/triton/backends/nvidia/lib']}
      - {via: conda, folders: ['{conda}/{toolkit}']}

  # A program that is started by its bare name.
  path:
    steps: [{via: PATH, folders: ['{PATH}']}]

  # What the examined Python's sysconfig names.
  python-include:
    steps: [{via: Python, folders: ['{include}']}]

  # Windows alone. CuPy 13.6.0 adds these folders, and Python ignores PATH: _setup_win32_dll_directory.
  cupy-13-dlls:
    root_variable: CUDA_PATH
    steps:
      - {via: conda, folders: ['{conda}/Library/{toolkit}']}
      - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/{toolkit}']}
      - {via: nvcc on PATH, folders: ['{nvcc}/{toolkit}']}
      - {via: system, root: [$SYSTEMROOT], folders: ['{root}/System32']}

  # Windows alone. torch 2.16.0, _load_dll_libraries: what torch/lib does not hold, cuda-pathfinder finds.
  torch-dlls:
    steps:
      - {via: bundled, folders: ['{package}/torch/lib']}
      - {via: a preload, folders: ['{site}/{wheel}', '{prefix}/Library/{toolkit}']}
      - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/{toolkit}']}

  # Windows alone. ctranslate2 4.9.4 asks the loader for cuBLAS, and then tries CUDA_PATH.
  ctranslate2-dlls:
    root_variable: CUDA_PATH
    steps:
      - {via: loader, loader: true}
      - {via: CUDA_PATH, root: [$CUDA_PATH], folders: ['{root}/bin']}
