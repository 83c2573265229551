name: onnxruntime
source: onnxruntime-gpu 1.32.0 (__init__.py, capi); the metadata of 1.21, 1.26 and 1.27
module: onnxruntime
packages: [onnxruntime, onnxruntime-gpu]
conda: [onnxruntime]
variables: ORT_\w+
wheels_only: onnxruntime.*
probe: onnxruntime
build:
  - {backend: cuda, file: onnxruntime/capi/build_and_package_info.py, pattern: 'cuda_version = .(\d+\.\d+)'}
  - {backend: cuda, file: onnxruntime/capi/libonnxruntime_providers_cuda.so, pattern: 'libcublas\.so\.(\d+)'}
  - {backend: cuda, pattern: onnxruntime-gpu}
  # Many packages depend on the CPU build for a small model of their own.
  - {backend: cpu, role: incidental}
loads:
  - {files: [onnxruntime/capi/onnxruntime_pybind11_state*.so, onnxruntime/capi/libonnxruntime_providers_shared.so]}
  # What preload_dlls() loads. The TensorRT provider is optional, and left out.
  - {preload: always, search: wheels, components: [cublasLt, cublas, nvrtc, curand, cufft, cudart, cudnn], versions: '>=1.21'}
  - {files: [onnxruntime/capi/libonnxruntime_providers_cuda.so], purpose: 'the CUDA provider, or it falls to the CPU'}
  - {search: wheels, components: [cudnn], purpose: convolutions, stakes: warning, versions: '>=1.21'}
code: [onnxruntime/capi/libonnxruntime_providers_cuda.so]
pythons: {'>=1.24': '>=3.11'}
builds:
  - {cuda: 13, install: ['onnxruntime-gpu[cuda,cudnn]=={version}'], available: '>=1.28', versions: [1.28.0]}
  - {cuda: 12, install: ['onnxruntime-gpu[cuda,cudnn]=={version}'], available: '>=1.21,<1.27', versions: [1.22.0, 1.23.2, 1.26.0]}
  - {cuda: 11, install: ['onnxruntime-gpu=={version}'], available: '<1.19', versions: [1.18.0]}
  - {cuda: 12, manager: conda, install: ['onnxruntime={version}=*cuda*']}
windows:
  build:
    - {backend: cuda, file: onnxruntime/capi/build_and_package_info.py, pattern: 'cuda_version = .(\d+\.\d+)'}
    - {backend: cuda, file: &provider onnxruntime/capi/onnxruntime_providers_cuda.dll, pattern: 'cublas64_(\d+)\.dll'}
    - {backend: cuda, pattern: onnxruntime-gpu}
    - {backend: cpu, role: incidental}
  loads:
    - {files: [onnxruntime/capi/onnxruntime_pybind11_state.pyd, onnxruntime/capi/onnxruntime_providers_shared.dll]}
    # It opens its provider with LoadLibrary, so the provider's imports come from PATH too.
    - {search: wheels, components: [cublasLt, cublas], purpose: &purpose 'the CUDA provider, or it falls to the CPU'}
    - {preload: always, search: wheels, components: [cufft, cudart, cudnn]}
    - {preload: always, search: wheels, names: [cudnn64_8.dll], versions: '<1.19'}
    - {files: [*provider], purpose: *purpose}
    - {search: wheels, components: [cudnn], purpose: convolutions, stakes: warning, versions: '>=1.21'}
  code: [*provider]
