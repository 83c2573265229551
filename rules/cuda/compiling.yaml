# How a package is compiled as a repair. docs/compiling.md explains the steps.
#
# `in_scripts` is looked for in the build scripts: setup.py, pyproject.toml, CMakeLists.txt and their like.

# A source whose scripts match this is built against that framework. Source: torch 2.5.1, utils/cpp_extension.py.
frameworks:
  torch: '(?m)^\s*(import|from) torch\b|find_package\(\s*Torch\b'
# A source with no such text in any file has no CUDA code.
cuda_signs: '__global__|\b(nvcc|NVCC|CUDAExtension|CUDAToolkit)\b|(?i:(enable_language|find_package)\(\s*CUDA)'

# Tools that packages use without declaring them. Sources: the wheels of setuptools. In 70, pkg_resources lacks
# the `packaging` that torch 2.1's utils/cpp_extension.py takes from it (pytorch/pytorch#113023). 82 has no pkg_resources.
tools:
  - {requirement: setuptools, in_scripts: '\b(setup|dist)(tools|utils)\b'}
  - {requirement: wheel, in_scripts: '\b(setup|dist)(tools|utils)\b'}
  - {requirement: setuptools<82, in_scripts: pkg_resources}
  - {requirement: setuptools<70, in_scripts: cpp_extension, beside: torch<2.2}
  - {requirement: packaging, in_scripts: '(import|from) packaging\b'}
  - {requirement: numpy, in_scripts: '(import|from) numpy\b'}
  - {requirement: cython, in_scripts: '(import|from) Cython\b'}
  - {requirement: psutil, in_scripts: import psutil}
  - {requirement: ninja, in_scripts: '(?i)cpp_extension|ninja|cmake'}
  - {requirement: cmake, in_scripts: '(?i)cmake'}

# Source: conda-forge's CUDA 12.4 packages. None of these brings a gcc, or needs activation.
toolkit: [cuda-nvcc-impl, cuda-cudart-dev, cuda-cccl, cuda-driver-dev]
# A library is fetched where the source uses it and no installed wheel has this file of it.
# ATen/cuda/CUDAContextLight.h of torch 2.5.1 includes the first three. Its share/cmake/Caffe2/public/cuda.cmake
# asks for those that name find_package.
libraries:
  - {file: include/cublas_v2.h, conda: libcublas-dev, used: 'cublas\w*\.h|CUDA::cublas|ATen/cuda/|find_package\(Torch'}
  - {file: include/cusparse.h, conda: libcusparse-dev, used: 'cusparse(_v2)?\.h|CUDA::cusparse|ATen/cuda/'}
  - {file: include/cusolverDn.h, conda: libcusolver-dev, used: 'cusolver\w*\.h|CUDA::cusolver|ATen/cuda/'}
  - {file: include/curand.h, conda: libcurand-dev, used: 'curand\w*\.h|CUDA::curand|find_package\(Torch'}
  - {file: include/cufft.h, conda: libcufft-dev, used: 'cufft\w*\.h|CUDA::cufft|find_package\(Torch'}
  - {file: include/nvrtc.h, conda: cuda-nvrtc-dev, used: 'nvrtc\.h|CUDA::nvrtc|find_package\(Torch'}
  - {file: include/nvtx3, conda: cuda-nvtx-dev, used: 'nvToolsExt\.h|find_package\(Torch'}
  - {file: include/nvjpeg.h, conda: libnvjpeg-dev, used: 'nvjpeg\.h|CUDA::nvjpeg'}
  - {file: include/cuda_profiler_api.h, conda: cuda-profiler-api, used: 'cuda_profiler_api\.h'}
  - {file: lib/libcublas_static.a, conda: libcublas-static, used: '(?m)^\s*target_link_libraries\(.*cublas_static'}
  - {file: lib/libcufft_static.a, conda: libcufft-static, used: '(?m)^\s*target_link_libraries\(.*cufft_static'}
# Wheels whose files a build may borrow, besides those of components.yaml. Source: nvidia-nvtx-cu12 12.4.127, RECORD.
wheel_folders: [nvidia/nvtx/lib]

# For a host whose own gcc does not serve. An old gcc and an old glibc give binaries that load on most systems.
# torch 2.5.1's c10/util/C++17.h refuses a gcc before 9.
oldest_gcc: 9
own_gcc: 11
own_compiler: ['gcc={gcc}', 'gxx={gcc}', 'sysroot_{platform}<=2.28']
conda_platforms: {x86_64: linux-64, aarch64: linux-aarch64}
conda_library: py-rattler>=0.22,<1

# For every package. In a value, {dotted} is 8.0;8.9, {plain} is 80;89, {majors} is 80, and {jobs}
# is the number of jobs.
# Sources: torch's utils/cpp_extension.py; the setup.py of torch-scatter 2.1.2 and mmcv 2.2.0; CMake's
# cmake-env-variables(7), where the last lets CMake 4 read a project that names a CMake before 3.5.
every_package:
  gigabytes_per_job: 3
  variables:
    FORCE_CUDA: '1'
    TORCH_CUDA_ARCH_LIST: '{dotted}'
    CUDAARCHS: '{plain}'
    MAX_JOBS: '{jobs}'
    CMAKE_BUILD_PARALLEL_LEVEL: '{jobs}'
    CMAKE_POLICY_VERSION_MINIMUM: '3.5'
  cmake: ['-DCMAKE_CUDA_ARCHITECTURES={plain}']

# A FORCE_BUILD keeps setup.py from downloading its makers' wheel, which was looked for already.
packages:
  # Source: flash-attn 2.8.3.post2, setup.py. It takes only 80, 90, 100 and 120, and one job takes up to 9 GB.
  flash-attn:
    gigabytes_per_job: 9
    variables: {FLASH_ATTENTION_FORCE_BUILD: 'TRUE', FLASH_ATTN_CUDA_ARCHS: '{majors}'}
  # Sources: the setup.py of mamba-ssm 2.3.2.post1, causal-conv1d 1.7.0 and fast-hadamard-transform 1.1.0.
  mamba-ssm: {variables: {MAMBA_FORCE_BUILD: 'TRUE'}}
  causal-conv1d: {variables: {CAUSAL_CONV1D_FORCE_BUILD: 'TRUE'}}
  fast-hadamard-transform: {variables: {FAST_HADAMARD_TRANSFORM_FORCE_BUILD: 'TRUE'}}
  # Source: mmcv 2.2.0, setup.py.
  mmcv: {variables: {MMCV_WITH_OPS: '1'}}
  # Sources: the README of llama-cpp-python 0.3.38, pywhispercpp 1.5.1, stable-diffusion-cpp-python 0.4.7 and lightgbm 4.7.0.
  llama-cpp-python: {cmake: [-DGGML_CUDA=on]}
  pywhispercpp: {variables: {GGML_CUDA: '1'}}
  stable-diffusion-cpp-python: {cmake: [-DSD_CUDA=ON]}
  lightgbm: {cmake: [-DUSE_CUDA=ON]}
