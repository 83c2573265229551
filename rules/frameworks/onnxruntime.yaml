name: onnxruntime
source: onnxruntime-gpu 1.32.0 (__init__.py, capi); the metadata of 1.21 and of 1.26 to 1.29; PyPI's list of its files
module: onnxruntime
packages: [onnxruntime, onnxruntime-gpu]
conda: [onnxruntime]
variables: ORT_\w+
wheels_only: onnxruntime.*
clients: 4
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
  - {search: wheels, components: [cudnn], purpose: convolutions, severity: warning, versions: '>=1.21'}
code: [onnxruntime/capi/libonnxruntime_providers_cuda.so]
pythons: {'<1.20': '<3.13', '>=1.20,<1.24': '>=3.10,<3.14', '>=1.24': '>=3.11', '<1.33': '<3.15'}
# Arm wheels start with 1.29. Some releases of the CPU package have no GPU namesake.
builds:
  - {cuda: 13, install: &with_wheels ['onnxruntime-gpu[cuda,cudnn]=={version}'], available: '>=1.28', versions: [1.28.0], machines: [x86_64]}
  - {cuda: 13, install: *with_wheels, available: '>=1.29', versions: [1.29.0], platforms: [linux], machines: [aarch64]}
  - cuda: 12
    install: *with_wheels
    available: '>=1.21,<1.27,!=1.22.1,!=1.23.1,!=1.24.2,!=1.24.3'
    # Not 1.22.0: with no driver, loading its CUDA provider crashes, where 1.23.2 falls back on the CPU.
    versions: [1.23.2, 1.24.4, 1.26.0]
    machines: [x86_64]
  - cuda: 11
    install: ['onnxruntime-gpu=={version}']
    available: '>=1.11,<1.19,!=1.16.1,!=1.16.2,!=1.17.3'
    versions: [1.18.1]
    machines: [x86_64]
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
    - {search: wheels, components: [cudnn], purpose: convolutions, severity: warning, versions: '>=1.21'}
  code: [*provider]
