# How a package is compiled as a repair. docs/compiling.md explains the steps.
#
# `in_scripts` is looked for in the build scripts: setup.py, pyproject.toml, CMakeLists.txt and their like.

# A source whose scripts match this is built against that framework. Source: torch 2.5.1, utils/cpp_extension.py.
frameworks:
  torch: '(?m)^\s*(import|from) torch\b|find_package\(\s*Torch\b'
# A source with no such text in any file has no CUDA code.
cuda_signs: '__global__|\b(nvcc|NVCC|CUDAExtension|CUDAToolkit)\b|(?i:(enable_language|find_package)\(\s*CUDA)'

# Tools that packages use without declaring them. Sources: the changelog of setuptools, whose 70 took `packaging`
# out of pkg_resources, which torch 2.1 imports, and whose 82 removed pkg_resources.
tools:
  - {requirement: setuptools, in_scripts: '\b(setup|dist)(tools|utils)\b'}
  - {requirement: wheel, in_scripts: '\b(setup|dist)(tools|utils)\b'}
  - {requirement: setuptools<82, in_scripts: pkg_resources}
  - {requirement: setuptools<70, in_scripts: cpp_extension, beside: torch<2.3}
  - {requirement: packaging, in_scripts: '(import|from) packaging\b'}
  - {requirement: numpy, in_scripts: '(import|from) numpy\b'}
  - {requirement: cython, in_scripts: '(import|from) Cython\b'}
  - {requirement: psutil, in_scripts: import psutil}
  - {requirement: ninja, in_scripts: '(?i)cpp_extension|ninja|cmake'}
  - {requirement: cmake, in_scripts: '(?i)cmake'}

# Source: conda-forge's CUDA 12.4 and 13.0 packages. None of these brings a gcc, or needs activation.
toolkit: [cuda-nvcc-impl, cuda-cudart-dev, cuda-cccl, cuda-driver-dev]
# A library is fetched where the source uses it and no installed wheel has its header.
# ATen/cuda/CUDAContextLight.h of torch 2.5.1 includes the first three.
libraries:
  - {header: cublas_v2.h, conda: libcublas-dev, used: 'cublas\w*\.h|CUDA::cublas|ATen/cuda/'}
  - {header: cusparse.h, conda: libcusparse-dev, used: 'cusparse(_v2)?\.h|CUDA::cusparse|ATen/cuda/'}
  - {header: cusolverDn.h, conda: libcusolver-dev, used: 'cusolver\w*\.h|CUDA::cusolver|ATen/cuda/'}
  - {header: curand.h, conda: libcurand-dev, used: 'curand\w*\.h|CUDA::curand'}
  - {header: cufft.h, conda: libcufft-dev, used: 'cufft\w*\.h|CUDA::cufft'}
  - {header: nvrtc.h, conda: cuda-nvrtc-dev, used: 'nvrtc\.h|CUDA::nvrtc'}
  - {header: nvjpeg.h, conda: libnvjpeg-dev, used: 'nvjpeg\.h|CUDA::nvjpeg'}
  - {header: cuda_profiler_api.h, conda: cuda-profiler-api, used: 'cuda_profiler_api\.h'}

# For a host whose own gcc does not serve. An old gcc and an old glibc give binaries that load on most systems.
# torch 2.5.1's ATen/ATen.h and c10/util/C++17.h refuse a gcc before 9.
oldest_gcc: 9
own_gcc: 11
own_compiler: ['gcc={gcc}', 'gxx={gcc}', 'sysroot_{platform}<=2.28']
conda_platforms: {x86_64: linux-64, aarch64: linux-aarch64}
conda_library: py-rattler>=0.22,<1

# For every package. In a value, {dotted} is 8.0;8.9, {plain} is 80;89 and {jobs} is the number of jobs.
# Sources: torch's utils/cpp_extension.py; the setup.py of torchvision, torch-scatter and mmcv; CMake's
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

packages:
  llama-cpp-python: {cmake: [-DGGML_CUDA=on]}
