# What a build needs, and where each way of building looks for it. docs/compiling.md explains the checks.
#
# In a folder, {root} is the toolkit that the build uses, and {nvcc} is the one that its nvcc really lies in.
# In a program's name, $NAME is a variable that can name another, and | separates the alternatives.
toolchains:
  # Sources: the RECORD of NVIDIA's CUDA 13 wheels, the extras of cuda-toolkit 13.2.2, conda-forge's CUDA 12.4 packages.
  # `same_release`: it must be of nvcc's own release. `for_nvcc`: only nvcc reads it, and nvcc knows its own folders.
  files:
    nvcc: {kind: tool, component: nvcc, conda: cuda-nvcc, same_release: true}
    cicc: {kind: tool, title: NVVM, component: nvvm, same_release: true, only_in_wheels: nvvm/bin}
    crt/host_config.h: {kind: headers, wheel: nvidia-cuda-crt, extra: crt, same_release: true, for_nvcc: true}
    cuda_runtime.h: {kind: headers, component: headers, conda: cuda-cudart-dev, same_release: true}
    nv/target: {kind: headers, wheel: nvidia-cuda-cccl, extra: cccl, conda: cuda-cccl, for_nvcc: true}
    cub/cub.cuh: {kind: headers, wheel: nvidia-cuda-cccl, extra: cccl, conda: cuda-cccl, for_nvcc: true}
    cublas_v2.h: {kind: headers, component: cublas, conda: libcublas-dev}
    cusparse.h: {kind: headers, component: cusparse, conda: libcusparse-dev}
    cusolverDn.h: {kind: headers, component: cusolver, conda: libcusolver-dev}
    curand_kernel.h: {kind: headers, component: curand, conda: libcurand-dev}
    libcudart.so: {kind: library, component: cudart, conda: cuda-cudart-dev}
    libcublas.so: {kind: library, component: cublas, conda: libcublas-dev}
    libcurand.so: {kind: library, component: curand, conda: libcurand-dev}
    libcuda.so: {kind: library, supplier: driver}
    Python.h: {kind: headers, supplier: system}
    $CXX|c++: {kind: tool, title: a C++ compiler, supplier: system}
    ninja: {kind: tool, supplier: python}
    setuptools: {kind: package, supplier: python}

  recipes:
    # Source: torch 2.5.1 and 2.16.0, utils/cpp_extension.py, and the includes of ATen/cuda/CUDAContextLight.h.
    - name: extensions
      framework: torch
      asked_by: extensions
      activity: building extensions
      search: torch-toolkit
      pointers: &cuda_home {CUDA_HOME: '{root}'}
      host_compiler: &cc $CC|$NVCC_CCBIN|gcc
      needs: [cicc, crt/host_config.h, cuda_runtime.h, nv/target, cub/cub.cuh, cublas_v2.h, cusparse.h, cusolverDn.h,
              libcudart.so, Python.h, $CXX|c++, setuptools]
      includes: &torch_includes ['{root}/include', $CUDA_INC_PATH]
      libraries: &torch_libraries ['{root}/lib64', '{root}/lib']
      architectures: TORCH_CUDA_ARCH_LIST
      jobs: MAX_JOBS
      probe: torch_extension

    # Sources: CMake 3.25, CMakeDetermineCUDACompiler.cmake and FindCUDAToolkit.cmake; llama.cpp, ggml/src/ggml-cuda/CMakeLists.txt.
    - name: cmake
      title: CMake
      asked_by: extensions
      activity: building CUDA code
      nvcc: $CUDACXX|nvcc
      search: cmake-nvcc
      pointers: {CUDACXX: '{root}/bin/nvcc', CUDAToolkit_ROOT: '{root}'}
      host_compiler: $CUDAHOSTCXX|$NVCC_CCBIN|gcc
      needs: [cicc, crt/host_config.h, cuda_runtime.h, nv/target, cublas_v2.h, libcudart.so, libcublas.so, $CXX|c++]
      includes: ['{nvcc}/include', '{nvcc}/targets/*/include']
      libraries: ['{nvcc}/lib64', '{nvcc}/targets/*/lib']
      architectures: CUDAARCHS
      jobs: CMAKE_BUILD_PARALLEL_LEVEL
      probe: cmake
      counts_beside: [llama-cpp-python]

    # Source: deepspeed 0.15.1 and 0.20.3, op_builder/builder.py. Many configurations compile no operator.
    - name: deepspeed
      framework: deepspeed
      activity: compiling its operators
      severity: warning
      file_severity: info
      prebuilt: [deepspeed/ops/*.so, deepspeed/ops/*/*.so]
      search: torch-toolkit
      pointers: *cuda_home
      host_compiler: *cc
      needs: [cicc, crt/host_config.h, cuda_runtime.h, nv/target, cublas_v2.h, cusparse.h, cusolverDn.h, curand_kernel.h,
              libcudart.so, libcublas.so, libcurand.so, Python.h, $CXX|c++, ninja]
      includes: *torch_includes
      libraries: *torch_libraries
      minors:
        file: deepspeed/ops/op_builder/builder.py
        pattern: '(?s)\ncuda_minor_mismatch_ok = \{(.*?)\}'
        unless: DS_SKIP_CUDA_CHECK

    # Source: flashinfer-python 0.7.8, jit/cpp_ext.py.
    - name: flashinfer
      framework: flashinfer
      activity: compiling its kernels
      file_severity: warning
      prebuilt: [flashinfer_jit_cache*, flashinfer/data/aot/*/*.so, flashinfer/flashinfer_kernels*.so]
      nvcc: $FLASHINFER_NVCC|nvcc
      search: torch-toolkit
      pointers: *cuda_home
      host_compiler: *cc
      needs: [cicc, crt/host_config.h, cuda_runtime.h, nv/target, cub/cub.cuh, curand_kernel.h, libcudart.so, libcuda.so,
              $CXX|c++, ninja]
      includes: ['{root}/include', '{nvcc}/targets/*/include']
      libraries: ['{root}/lib64', '{root}/lib64/stubs']

    # Source: triton 3.1.0 and 3.9.0, backends/nvidia/driver.py. The newer one links libcuda.so.1 by that name.
    - name: triton
      framework: triton
      activity: building its launcher
      only_if: {file: triton/backends/nvidia/driver.py, pattern: '(?m)^libraries = \[.cuda.\]'}
      host_compiler: $CC|gcc|clang
      needs: [libcuda.so]
      libraries: [$TRITON_LIBCUDA_PATH, '{driver}']

  # What every build searches after its own folders. Sources: gcc's manual, "Environment Variables"; `ld --verbose`.
  includes: [$CPATH, $CPLUS_INCLUDE_PATH, /usr/local/include, /usr/include]
  libraries: [$LIBRARY_PATH, /usr/local/lib, /usr/local/lib64, /usr/lib/*-linux-gnu, /usr/lib64, /usr/lib]
  nvcc_includes: ['{nvcc}/include', '{nvcc}/include/cccl', '{nvcc}/targets/*/include', '{nvcc}/targets/*/include/cccl']
  # Their -I and -L count too. conda's compilers are set up through these.
  flags: [CFLAGS, CPPFLAGS, CXXFLAGS, LDFLAGS, NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS, CUDAFLAGS]
  # The newest gcc that nvcc takes is in crt/host_config.h. This flag lifts the limit.
  gcc_limit: '#if __GNUC__ > (\d+)'
  any_gcc_flag: allow-unsupported-compiler
  # So are the oldest _MSC_VER that it takes, and the first that it refuses. Sources: the Windows wheels of CUDA 12.1 and 13.
  msvc_limits: '#if _MSC_VER < (\d{4}) \|\| _MSC_VER >= (\d{4})'
  # MSVC's own library refuses an old nvcc, whatever that flag says. Source: microsoft/STL, yvals_core.h.
  cuda_of_msvc: 'Unexpected compiler version, expected CUDA (\d+\.\d+)'
  any_cuda_flag: _ALLOW_COMPILER_AND_STL_VERSION_MISMATCH
  # The lines of a failed build that say why. A group names a header, or a library, that was not found.
  errors: '(?i)\berror\b|\bfatal\b|cannot find|not found|No such file|Could NOT find'
  lacking_header: 'fatal error: ([\w./+-]+): No such file'
  lacking_library: 'cannot find -l([\w+-]+)'

  # Wheels hold only libNAME.so.13, and only lib. These components get the names that a linker asks for.
  wheel_links: [cudart, cublas, cublasLt, curand, cusparse, cusolver, cufft, nvrtc]
  # Under the environment: links to libraries elsewhere, and a toolkit that a user makes on our advice.
  links_folder: lib/cuda-links
  toolkit_folder: cuda-toolkit
  # conda-forge has nvcc from this CUDA major on. `bare_nvcc` brings no gcc, and needs no activation.
  conda_from: 12
  bare_nvcc: cuda-nvcc-impl
  # flash-attn 2.8.3, setup.py: one job of its build takes 8 to 9 GB at its peak.
  gigabytes_per_job: 9

  # Laid over the above. Only the files are judged there, and nothing is built.
  # Sources: torch 2.16.0, utils/cpp_extension.py; the Windows wheels of CUDA 13; conda-forge's win-64 packages.
  windows:
    files:
      cudart.lib: {kind: library, component: cudart, conda: cuda-cudart-dev}
    recipes:
      - name: extensions
        framework: torch
        asked_by: extensions
        activity: building extensions
        search: torch-toolkit
        pointers: *cuda_home
        host_compiler: cl.exe
        needs: [crt/host_config.h, cuda_runtime.h, cublas_v2.h, cusparse.h, cusolverDn.h, cudart.lib, Python.h, setuptools]
        includes: *torch_includes
        libraries: ['{root}/lib/x64', '{root}/lib']
        architectures: TORCH_CUDA_ARCH_LIST
      - name: cmake
        title: CMake
        asked_by: extensions
        activity: building CUDA code
        nvcc: $CUDACXX|nvcc.exe
        search: cmake-nvcc
        pointers: {CUDACXX: '{root}\bin\nvcc.exe', CUDAToolkit_ROOT: '{root}'}
        host_compiler: cl.exe
        needs: [crt/host_config.h, cuda_runtime.h, cublas_v2.h, cudart.lib]
        includes: ['{nvcc}/include']
        libraries: ['{nvcc}/lib/x64', '{nvcc}/lib']
        architectures: CUDAARCHS
        counts_beside: [llama-cpp-python]
    includes: [$INCLUDE]
    libraries: [$LIB]
    flags: [NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS, CUDAFLAGS, CL]
