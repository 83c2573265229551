# CUDA's parts: their files in each CUDA major, and the pip and conda packages that carry them.
# `version_call` is a function, then the form of its answer: property (called for major, minor and patch),
# pair (two numbers), or the divisors that unpack one number, which is returned or, after *, written out.
# What stands under `windows` is laid over the entry there: mappings merge, and all else is replaced.
# Sources: the METADATA, RECORD and contents of NVIDIA's wheels; cuda-pathfinder 1.10.2
# descriptor_catalog.py; conda-forge's CUDA 12.9 packages.
components:
  - name: cudart
    title: the CUDA runtime
    pattern: libcudart\.so
    conda: cuda-cudart
    symbols: _*cuda[A-Z]
    version_call: cudaRuntimeGetVersion *1000 10
    version_call_starts_driver: true
    toolkit_version: true
    releases:
      11: {file: libcudart.so.11.0, wheel: nvidia-cuda-runtime-cu11, folder: nvidia/cuda_runtime/lib, extra: cudart}
      12: {file: libcudart.so.12, wheel: nvidia-cuda-runtime-cu12, folder: nvidia/cuda_runtime/lib, extra: cudart}
      13: {file: libcudart.so.13, wheel: nvidia-cuda-runtime, folder: nvidia/cu13/lib, extra: cudart}
    windows:
      pattern: cudart64_\d+\.dll
      toolkit: &bin [bin/x64, bin]
      releases:
        11: {file: cudart64_110.dll, folder: nvidia/cuda_runtime/bin}
        12: {file: cudart64_12.dll, folder: nvidia/cuda_runtime/bin}
        13: {file: cudart64_13.dll, folder: nvidia/cu13/bin/x86_64}

  - name: nvrtc
    title: NVRTC
    pattern: libnvrtc\.so
    conda: cuda-nvrtc
    symbols: nvrtc
    version_call: nvrtcVersion pair
    toolkit_version: true
    compiles: true
    parts:
      libnvrtc.so: {'libnvrtc-builtins.so.{series}': error}
    in_kernel_test: true
    releases:
      11: {file: libnvrtc.so.11.2, wheel: nvidia-cuda-nvrtc-cu11, folder: nvidia/cuda_nvrtc/lib, extra: nvrtc}
      12: {file: libnvrtc.so.12, wheel: nvidia-cuda-nvrtc-cu12, folder: nvidia/cuda_nvrtc/lib, extra: nvrtc}
      13: {file: libnvrtc.so.13, wheel: nvidia-cuda-nvrtc, folder: nvidia/cu13/lib, extra: nvrtc}
    windows:
      pattern: nvrtc64_\d+_0\.dll
      toolkit: *bin
      parts: {nvrtc64_: {'nvrtc-builtins64_{digits}.dll': error}}
      releases:
        11: {file: nvrtc64_112_0.dll, folder: nvidia/cuda_nvrtc/bin}
        12: {file: nvrtc64_120_0.dll, folder: nvidia/cuda_nvrtc/bin}
        13: {file: nvrtc64_130_0.dll, folder: nvidia/cu13/bin/x86_64}

  - name: nvrtc-builtins
    title: NVRTC's builtins
    pattern: libnvrtc-builtins\.so
    conda: cuda-nvrtc
    toolkit_version: true
    compiles: true
    in_kernel_test: true
    releases:
      11: {file: 'libnvrtc-builtins.so.11.*', wheel: nvidia-cuda-nvrtc-cu11, folder: nvidia/cuda_nvrtc/lib, extra: nvrtc}
      12: {file: 'libnvrtc-builtins.so.12.*', wheel: nvidia-cuda-nvrtc-cu12, folder: nvidia/cuda_nvrtc/lib, extra: nvrtc}
      13: {file: 'libnvrtc-builtins.so.13.*', wheel: nvidia-cuda-nvrtc, folder: nvidia/cu13/lib, extra: nvrtc}
    windows:
      pattern: nvrtc-builtins64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: 'nvrtc-builtins64_11*', folder: nvidia/cuda_nvrtc/bin}
        12: {file: 'nvrtc-builtins64_12*', folder: nvidia/cuda_nvrtc/bin}
        13: {file: 'nvrtc-builtins64_13*', folder: nvidia/cu13/bin/x86_64}

  - name: nvjitlink
    title: nvJitLink
    pattern: libnvJitLink\.so
    conda: libnvjitlink
    symbols: _*nvJitLink
    version_call: nvJitLinkVersion pair
    version_symbol: __nvJitLinkCreate_(\d+)_(\d+)
    toolkit_version: true
    in_kernel_test: true
    releases:
      12: {file: libnvJitLink.so.12, wheel: nvidia-nvjitlink-cu12, folder: nvidia/nvjitlink/lib, extra: nvjitlink}
      13: {file: libnvJitLink.so.13, wheel: nvidia-nvjitlink, folder: nvidia/cu13/lib, extra: nvjitlink}
    windows:
      pattern: nvJitLink_\d+_0\.dll
      toolkit: *bin
      releases:
        12: {file: nvJitLink_120_0.dll, folder: nvidia/nvjitlink/bin}
        13: {file: nvJitLink_130_0.dll, folder: nvidia/cu13/bin/x86_64}

  - name: nvvm
    title: NVVM
    pattern: libnvvm\.so
    conda: cuda-nvvm-impl
    symbols: nvvm
    toolkit: [nvvm/lib64]
    toolkit_version: true
    compiles: true
    in_kernel_test: true
    any_file_name: true
    releases:
      11: {file: libnvvm.so, wheel: nvidia-cuda-nvcc-cu11, folder: nvidia/cuda_nvcc/nvvm/lib64, extra: nvcc}
      12: {file: libnvvm.so, wheel: nvidia-cuda-nvcc-cu12, folder: nvidia/cuda_nvcc/nvvm/lib64, extra: nvcc}
      13: {file: libnvvm.so.4, wheel: nvidia-nvvm, folder: nvidia/cu13/lib, extra: nvvm}
    windows:
      pattern: nvvm(64_\d+_0|64|70)\.dll
      toolkit: [nvvm/bin/x64, nvvm/bin, bin]
      releases:
        11: {file: nvvm64_40_0.dll, folder: nvidia/cuda_nvcc/nvvm/bin}
        12: {file: nvvm64_40_0.dll, folder: nvidia/cuda_nvcc/nvvm/bin}
        13: {file: nvvm64_40_0.dll, folder: nvidia/cu13/bin/x86_64}

  - name: libdevice
    title: libdevice
    pattern: libdevice\.10\.bc
    kind: bitcode
    conda: cuda-nvvm-tools
    toolkit: [nvvm/libdevice]
    toolkit_version: true
    compiles: true
    in_kernel_test: true
    releases:
      11: {file: libdevice.10.bc, wheel: nvidia-cuda-nvcc-cu11, folder: nvidia/cuda_nvcc/nvvm/libdevice, extra: nvcc}
      12: {file: libdevice.10.bc, wheel: nvidia-cuda-nvcc-cu12, folder: nvidia/cuda_nvcc/nvvm/libdevice, extra: nvcc}
      13: {file: libdevice.10.bc, wheel: nvidia-nvvm, folder: nvidia/cu13/nvvm/libdevice, extra: nvvm}

  - name: headers
    title: the CUDA headers
    pattern: cuda_runtime\.h
    kind: headers
    conda: cuda-cudart-dev
    toolkit: [include, targets/*/include]
    toolkit_version: true
    compiles: true
    releases:
      11: {file: cuda_runtime.h, wheel: nvidia-cuda-runtime-cu11, folder: nvidia/cuda_runtime/include, extra: cudart}
      12: {file: cuda_runtime.h, wheel: nvidia-cuda-runtime-cu12, folder: nvidia/cuda_runtime/include, extra: cudart}
      13: {file: cuda_runtime.h, wheel: nvidia-cuda-runtime, folder: nvidia/cu13/include, extra: cudart}

  - name: ptxas
    title: ptxas
    pattern: ptxas(-\w+)?$
    kind: tool
    conda: cuda-nvcc-tools
    toolkit: [bin]
    toolkit_version: true
    compiles: true
    releases:
      11: {file: ptxas, wheel: nvidia-cuda-nvcc-cu11, folder: nvidia/cuda_nvcc/bin, extra: nvcc}
      12: {file: ptxas, wheel: nvidia-cuda-nvcc-cu12, folder: nvidia/cuda_nvcc/bin, extra: nvcc}
      13: {file: ptxas, wheel: nvidia-cuda-nvcc, folder: nvidia/cu13/bin, extra: nvcc}
    windows:
      pattern: ptxas(-\w+)?\.exe$
      releases:
        11: {file: ptxas.exe}
        12: {file: ptxas.exe}
        13: {file: ptxas.exe}

  - name: nvcc
    title: nvcc
    pattern: nvcc$
    kind: tool
    conda: cuda-nvcc
    toolkit: [bin]
    toolkit_version: true
    compiles: true
    releases:
      11: {file: nvcc}
      12: {file: nvcc}
      13: {file: nvcc, wheel: nvidia-cuda-nvcc, folder: nvidia/cu13/bin, extra: nvcc}
    windows:
      pattern: nvcc\.exe$
      releases:
        11: {file: nvcc.exe}
        12: {file: nvcc.exe}
        13: {file: nvcc.exe}

  - name: cublas
    title: cuBLAS
    pattern: libcublas\.so
    conda: libcublas
    symbols: cublas(?!Lt)
    version_call: cublasGetProperty property
    family: cuBLAS
    releases:
      11: {file: libcublas.so.11, wheel: nvidia-cublas-cu11, folder: nvidia/cublas/lib, extra: cublas}
      12: {file: libcublas.so.12, wheel: nvidia-cublas-cu12, folder: nvidia/cublas/lib, extra: cublas}
      13: {file: libcublas.so.13, wheel: nvidia-cublas, folder: nvidia/cu13/lib, extra: cublas}
    windows:
      pattern: cublas64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: cublas64_11.dll, folder: nvidia/cublas/bin}
        12: {file: cublas64_12.dll, folder: nvidia/cublas/bin}
        13: {file: cublas64_13.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cublasLt
    title: cuBLASLt
    pattern: libcublasLt\.so
    conda: libcublas
    symbols: cublasLt
    version_call: cublasLtGetProperty property
    family: cuBLAS
    releases:
      11: {file: libcublasLt.so.11, wheel: nvidia-cublas-cu11, folder: nvidia/cublas/lib, extra: cublas}
      12: {file: libcublasLt.so.12, wheel: nvidia-cublas-cu12, folder: nvidia/cublas/lib, extra: cublas}
      13: {file: libcublasLt.so.13, wheel: nvidia-cublas, folder: nvidia/cu13/lib, extra: cublas}
    windows:
      pattern: cublasLt64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: cublasLt64_11.dll, folder: nvidia/cublas/bin}
        12: {file: cublasLt64_12.dll, folder: nvidia/cublas/bin}
        13: {file: cublasLt64_13.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cufft
    title: cuFFT
    pattern: libcufft\.so
    conda: libcufft
    symbols: cufft
    version_call: cufftGetProperty property
    releases:
      11: {file: libcufft.so.10, wheel: nvidia-cufft-cu11, folder: nvidia/cufft/lib, extra: cufft}
      12: {file: libcufft.so.11, wheel: nvidia-cufft-cu12, folder: nvidia/cufft/lib, extra: cufft}
      13: {file: libcufft.so.12, wheel: nvidia-cufft, folder: nvidia/cu13/lib, extra: cufft}
    windows:
      pattern: cufft64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: cufft64_10.dll, folder: nvidia/cufft/bin}
        12: {file: cufft64_11.dll, folder: nvidia/cufft/bin}
        13: {file: cufft64_12.dll, folder: nvidia/cu13/bin/x86_64}

  - name: curand
    title: cuRAND
    pattern: libcurand\.so
    conda: libcurand
    symbols: curand
    version_call: curandGetProperty property
    releases:
      11: {file: libcurand.so.10, wheel: nvidia-curand-cu11, folder: nvidia/curand/lib, extra: curand}
      12: {file: libcurand.so.10, wheel: nvidia-curand-cu12, folder: nvidia/curand/lib, extra: curand}
      13: {file: libcurand.so.10, wheel: nvidia-curand, folder: nvidia/cu13/lib, extra: curand}
    windows:
      pattern: curand64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: curand64_10.dll, folder: nvidia/curand/bin}
        12: {file: curand64_10.dll, folder: nvidia/curand/bin}
        13: {file: curand64_10.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cusolver
    title: cuSOLVER
    pattern: libcusolver\.so
    conda: libcusolver
    symbols: cusolver
    version_call: cusolverGetProperty property
    releases:
      11: {file: libcusolver.so.11, wheel: nvidia-cusolver-cu11, folder: nvidia/cusolver/lib, extra: cusolver}
      12: {file: libcusolver.so.11, wheel: nvidia-cusolver-cu12, folder: nvidia/cusolver/lib, extra: cusolver}
      13: {file: libcusolver.so.12, wheel: nvidia-cusolver, folder: nvidia/cu13/lib, extra: cusolver}
    windows:
      pattern: cusolver64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: cusolver64_11.dll, folder: nvidia/cusolver/bin}
        12: {file: cusolver64_11.dll, folder: nvidia/cusolver/bin}
        13: {file: cusolver64_12.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cusparse
    title: cuSPARSE
    pattern: libcusparse\.so
    conda: libcusparse
    symbols: cusparse(?!Lt)
    version_call: cusparseGetProperty property
    releases:
      11: {file: libcusparse.so.11, wheel: nvidia-cusparse-cu11, folder: nvidia/cusparse/lib, extra: cusparse}
      12: {file: libcusparse.so.12, wheel: nvidia-cusparse-cu12, folder: nvidia/cusparse/lib, extra: cusparse}
      13: {file: libcusparse.so.12, wheel: nvidia-cusparse, folder: nvidia/cu13/lib, extra: cusparse}
    windows:
      pattern: cusparse64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: cusparse64_11.dll, folder: nvidia/cusparse/bin}
        12: {file: cusparse64_12.dll, folder: nvidia/cusparse/bin}
        13: {file: cusparse64_12.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cupti
    title: CUPTI
    pattern: libcupti\.so
    conda: cuda-cupti
    symbols: cupti
    toolkit_version: true
    toolkit: [extras/CUPTI/lib64, lib64, lib, targets/*/lib]
    releases:
      11: {file: libcupti.so.11.8, wheel: nvidia-cuda-cupti-cu11, folder: nvidia/cuda_cupti/lib, extra: cupti}
      12: {file: libcupti.so.12, wheel: nvidia-cuda-cupti-cu12, folder: nvidia/cuda_cupti/lib, extra: cupti}
      13: {file: libcupti.so.13, wheel: nvidia-cuda-cupti, folder: nvidia/cu13/lib, extra: cupti}
    windows:
      pattern: cupti64_[\d.]+dll
      toolkit: [extras/CUPTI/lib/x64, extras/CUPTI/lib64, bin]
      releases:
        11: {file: 'cupti64_*', folder: nvidia/cuda_cupti/bin}
        12: {file: 'cupti64_*', folder: nvidia/cuda_cupti/bin}
        13: {file: 'cupti64_*', folder: nvidia/cu13/bin/x86_64}

  - name: cufile
    title: cuFile
    pattern: libcufile\.so
    conda: libcufile
    symbols: cuFile
    releases:
      12: {file: libcufile.so.0, wheel: nvidia-cufile-cu12, folder: nvidia/cufile/lib, extra: cufile}
      13: {file: libcufile.so.0, wheel: nvidia-cufile, folder: nvidia/cu13/lib, extra: cufile}

  - name: nvjpeg
    title: nvJPEG
    pattern: libnvjpeg\.so
    conda: libnvjpeg
    symbols: nvjpeg
    releases:
      11: {file: libnvjpeg.so.11, wheel: nvidia-nvjpeg-cu11, folder: nvidia/nvjpeg/lib, extra: nvjpeg}
      12: {file: libnvjpeg.so.12, wheel: nvidia-nvjpeg-cu12, folder: nvidia/nvjpeg/lib, extra: nvjpeg}
      13: {file: libnvjpeg.so.13, wheel: nvidia-nvjpeg, folder: nvidia/cu13/lib, extra: nvjpeg}
    windows:
      pattern: nvjpeg64_\d+\.dll
      toolkit: *bin
      releases:
        11: {file: nvjpeg64_11.dll, folder: nvidia/nvjpeg/bin}
        12: {file: nvjpeg64_12.dll, folder: nvidia/nvjpeg/bin}
        13: {file: nvjpeg64_13.dll, folder: nvidia/cu13/bin/x86_64}

  - name: cudnn
    title: cuDNN
    pattern: libcudnn(_\w+)?\.so
    conda: cudnn
    symbols: .*cudnn
    version_call: cudnnGetProperty property
    # One byte each for patch, minor and major. Seen in the wheels of 8.9.2, 9.1.0 and 9.28.1.
    version_variable: {libcudnn_graph.so.9: cudnn_graph_version, libcudnn_ops_infer.so.8: cudnn_ops_infer_version}
    family: cuDNN
    code: [libcudnn_ops_infer.so.8, libcudnn_ops.so.9]
    parts:
      libcudnn.so.8: {libcudnn_ops_infer.so.8: error, libcudnn_cnn_infer.so.8: error}
      libcudnn.so.9:
        libcudnn_graph.so.9: error
        libcudnn_ops.so.9: error
        libcudnn_cnn.so.9: error
        libcudnn_heuristic.so.9: error
        libcudnn_engines_precompiled.so.9: error
        libcudnn_engines_runtime_compiled.so.9: error
        libcudnn_adv.so.9: warning
    releases:
      11: {file: libcudnn.so.9, wheel: nvidia-cudnn-cu11, folder: nvidia/cudnn/lib}
      12: {file: libcudnn.so.9, wheel: nvidia-cudnn-cu12, folder: nvidia/cudnn/lib}
      13: {file: libcudnn.so.9, wheel: nvidia-cudnn-cu13, folder: nvidia/cudnn/lib}
    windows:
      pattern: cudnn\w*64_\d+\.dll
      toolkit: *bin
      code: [cudnn_ops_infer64_8.dll, cudnn_ops64_9.dll]
      parts:
        cudnn64_8: {cudnn_ops_infer64_8.dll: error, cudnn_cnn_infer64_8.dll: error}
        cudnn64_9: {cudnn_graph64_9.dll: error, cudnn_ops64_9.dll: error, cudnn_cnn64_9.dll: error, cudnn_adv64_9.dll: warning}
      releases:
        11: {file: cudnn64_9.dll, folder: nvidia/cudnn/bin}
        12: {file: cudnn64_9.dll, folder: nvidia/cudnn/bin}
        13: {file: cudnn64_9.dll, folder: nvidia/cudnn/bin}

  - name: nccl
    title: NCCL
    pattern: libnccl\.so
    conda: nccl
    symbols: p?nccl
    version_call: ncclGetVersion *10000 100 1
    version_text: NCCL version (\d+\.\d+\.\d+)  # seen in the wheels of 2.21.5 and 2.32.3
    releases:
      11: {file: libnccl.so.2, wheel: nvidia-nccl-cu11, folder: nvidia/nccl/lib}
      12: {file: libnccl.so.2, wheel: nvidia-nccl-cu12, folder: nvidia/nccl/lib}
      13: {file: libnccl.so.2, wheel: nvidia-nccl-cu13, folder: nvidia/nccl/lib}

  - name: nvshmem
    title: NVSHMEM
    pattern: libnvshmem_host\.so
    conda: libnvshmem3
    symbols: nvshmem
    releases:
      12: {file: libnvshmem_host.so.3, wheel: nvidia-nvshmem-cu12, folder: nvidia/nvshmem/lib}
      13: {file: libnvshmem_host.so.3, wheel: nvidia-nvshmem-cu13, folder: nvidia/nvshmem/lib}

  - name: cusparselt
    title: cuSPARSELt
    pattern: libcusparseLt\.so
    conda: cusparselt
    symbols: cusparseLt
    version_call: cusparseLtGetProperty property
    releases:
      12: {file: libcusparseLt.so.0, wheel: nvidia-cusparselt-cu12, folder: nvidia/cusparselt/lib,
           earlier_folder: cusparselt/lib}  # the wheels of 0.6.2 and 0.6.3
      13: {file: libcusparseLt.so.0, wheel: nvidia-cusparselt-cu13, folder: nvidia/cusparselt/lib}
    windows:
      pattern: cusparseLt(_\d+)?\.dll
      toolkit: *bin
      releases:
        12: {file: cusparseLt.dll, folder: nvidia/cusparselt/bin, earlier_folder: cusparselt/bin}
        13: {file: cusparseLt.dll, folder: nvidia/cusparselt/bin}

  - name: cutensor
    title: cuTENSOR
    pattern: libcutensor\.so
    conda: cutensor
    symbols: cutensor(?!net)
    version_call: cutensorGetVersion 10000 100 1
    releases:
      11: {file: libcutensor.so.2, wheel: cutensor-cu11, folder: cutensor/lib}
      12: {file: libcutensor.so.2, wheel: cutensor-cu12, folder: cutensor/lib}
      13: {file: libcutensor.so.2, wheel: cutensor-cu13, folder: cutensor/lib}
    windows:
      pattern: (?i)cutensor\.dll
      toolkit: *bin
      releases:
        11: {file: cutensor.dll, folder: cutensor/bin}
        12: {file: cutensor.dll, folder: cutensor/bin}
        13: {file: cutensor.dll, folder: cutensor/bin}

  - name: npp
    title: NPP
    pattern: libnpp\w+\.so
    conda: libnpp
    symbols: npp
    releases:
      11: {file: libnppc.so.11, wheel: nvidia-npp-cu11, folder: nvidia/npp/lib, extra: npp}
      12: {file: libnppc.so.12, wheel: nvidia-npp-cu12, folder: nvidia/npp/lib, extra: npp}
      13: {file: libnppc.so.13, wheel: nvidia-npp, folder: nvidia/cu13/lib, extra: npp}

  - name: cutensornet
    title: cuTensorNet
    pattern: libcutensornet\.so
    conda: cutensornet
    symbols: cutensornet
    releases:
      12: {file: libcutensornet.so.2, wheel: cutensornet-cu12, folder: cuquantum/lib}
      13: {file: libcutensornet.so.2, wheel: cutensornet-cu13, folder: cuquantum/lib}

  - name: custatevec
    title: cuStateVec
    pattern: libcustatevec\.so
    conda: custatevec
    symbols: custatevec
    releases:
      12: {file: libcustatevec.so.1, wheel: custatevec-cu12, folder: cuquantum/lib}
      13: {file: libcustatevec.so.1, wheel: custatevec-cu13, folder: cuquantum/lib}

  - name: cc
    title: a C compiler
    pattern: (gcc|clang)$
    kind: tool
    conda: gcc
    toolkit: []
    compiles: true

  - name: python-headers
    title: Python.h
    pattern: Python\.h
    kind: headers
    toolkit: []
    compiles: true
