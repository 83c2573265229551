name: torch
source: >-
  torch 2.5.1, 2.13.0 and 2.16.0 (__init__.py, version.py, utils/cpp_extension.py, _inductor/codecache.py); __init__.py of
  2.6.0, 2.10.0, 2.14.1 and 2.15.0; PyPI's metadata of each release;
  pytorch/test-infra generate_binary_build_matrix.py on each release's branch. For architectures, pytorch/builder
  manywheel/build_cuda.sh up to 2.5; pytorch/pytorch RELEASE.md, .ci/aarch64_linux/aarch64_ci_build.sh and pull request 146378;
  PYTORCH_RELEASES_CODE_CC in 2.14.1 and 2.16.0. For the pytorch channel, the conda folder of pytorch/builder from 2.0 to 2.5
module: torch
packages: [torch]
conda: [pytorch]
conda_metapackages: {pytorch-gpu: cuda, pytorch-cpu: cpu}
conda_switches: {cpuonly: cpu, pytorch-cuda: cuda}
variables: (PY)?TORCH_\w+
wheels_only: torch
preloads_libraries: true
clients: 1
extended_through: lib(c10|torch)(_\w+)?\.so
symbols: 3c10|2at\d|5torch|6caffe2|^(aoti_)?torch_|THP|pybind11
probe: torch
build:
  - {backend: cuda, file: torch/version.py, pattern: '(?m)^cuda\b.*= *[''"](\d+\.\d+)'}
  - {backend: rocm, file: torch/version.py, pattern: '(?m)^hip\b.*= *[''"](\d+\.\d+)'}
  - {backend: unknown, file: torch/version.py, pattern: '(?m)^xpu\b.*= *[''"]'}
  - {backend: cpu, file: torch/version.py, pattern: '(?m)^cuda\b.*= *None'}
  - {backend: unknown}
loads:
  - preload: rescue
    search: preload
    versions: '<2.15'
    components: &wheels
      [cublasLt, cublas, cudnn, nvrtc, cudart, cupti, cufft, curand, nvjitlink, cusparse, cusparselt, cusolver,
       nccl, nvshmem, cufile]
  - preload: rescue
    search: preload
    versions: '>=2.15'
    components: &without_curand
      [cublasLt, cublas, cudnn, nvrtc, cudart, cupti, cufft, nvjitlink, cusparse, cusparselt, cusolver, nccl, nvshmem, cufile]
  - {files: [torch/lib/libtorch_global_deps.so]}
  - {preload: always, search: preload, components: [nvrtc, nvjitlink], versions: '>=2.6,<2.10'}
  - {preload: always, search: preload, components: *wheels, versions: '>=2.10,<2.15'}
  - {preload: always, search: preload, components: *without_curand, versions: '>=2.15'}
  - {files: [torch/_C.*.so]}
  - {files: [torch/lib/libcaffe2_nvrtc.so], purpose: kernels that are compiled on first use, severity: warning}
  - {files: [torch/lib/libtorch_cuda_linalg.so], purpose: torch.linalg, severity: warning}
  - {search: torch-toolkit, components: [nvcc], purpose: building extensions, severity: warning, optional: true}
  - {search: path, names: [$CC|gcc], purpose: building extensions, severity: warning, optional: true}
steps:
  # Another Triton than the pinned one often works, so only a failure makes that an error.
  - name: loading torch.compile
    needs: any
    versions: '>=2.1'
    if_unmet: triton
    asked_by: torch.compile
    run: |
      import traceback, unittest
      try:
          import torch._inductor.compile_fx
          torch._inductor.codecache.CacheBase.get_system()
      except Exception as error:
          if "triton" not in f"{error} {traceback.extract_tb(error.__traceback__)[-1].filename}":
              raise unittest.SkipTest(f"it fails apart from Triton: {error}") from None
          raise
  - name: a compiled function
    versions: '>=2.1'
    asked_by: torch.compile
    run: |
      import torch, torch._inductor.config
      torch._inductor.config.compile_threads = 1
      numbers = torch.arange(8.0, device=device)
      compiled = torch.compile(lambda x: torch.sin(x) + 1, fullgraph=True)
      assert torch.allclose(compiled(numbers), torch.sin(numbers) + 1, atol=1e-4), "the result is wrong"
minimums: {cudnn: declared}
code: [torch/lib/libtorch_cuda.so, torch/lib/libtorch_hip.so]
known_faults:
  - {versions: '<2.3', package: numpy, needs: '<2', reason: 'it was compiled against NumPy 1, so no tensor converts to or from an array'}
pythons: {'<2.2': '>=3.8,<3.12', '>=2.2,<2.5': '>=3.8,<3.13', '==2.5.*': '>=3.9,<3.13', '>=2.6,<2.9': '>=3.9,<3.14',
          '>=2.9,<2.15': '>=3.10,<3.15', '>=2.15': '>=3.11'}
builds:
  # PyPI's own builds. === keeps a local +cpu build from counting as that version.
  - cuda: 13.2
    install: ['torch==={version}']
    available: '>=2.15,<2.17'
    versions: [2.15.0, 2.16.0]
    architectures: [75, 80, 86, 90, 100, 120]
    platforms: [linux]
    machines: [x86_64]
  - cuda: 13.0
    install: ['torch==={version}']
    available: '>=2.11,<2.15'
    versions: [2.11.0, 2.12.1, 2.13.0, 2.14.1]
    architectures: [75, 80, 86, 90, 100, 120]
    platforms: [linux]
    machines: [x86_64]
  - cuda: 13.2
    install: ['torch==={version}']
    available: '>=2.15,<2.17'
    versions: [2.15.0, 2.16.0]
    architectures: [80, 90, 100, 110, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 13.0
    install: ['torch==={version}']
    available: '>=2.11,<2.15'
    versions: [2.11.0, 2.12.1, 2.13.0, 2.14.1]
    architectures: [80, 90, 100, 110, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.8
    install: ['torch==={version}']
    available: '>=2.8,<2.11'
    versions: [2.8.0, 2.9.1, 2.10.0]
    architectures: [70, 75, 80, 86, 90, 100, 120]
    platforms: [linux]
    machines: [x86_64]
  - cuda: 12.1
    install: ['torch==={version}']
    available: '>=2.1,<2.8'
    versions: [2.2.2, 2.3.1, 2.4.1, 2.5.1, 2.6.0, 2.7.1]
    architectures: [50, 60, 70, 75, 80, 86, 90]
    platforms: [linux]
    machines: [x86_64]
  # The builds on PyTorch's own index are in rules/sources/torch.yaml.
  # conda-forge names the CUDA version in the build string.
  - {cuda: 12, manager: conda, install: ['pytorch={version}=cuda12*'], available: '>=2.1'}
  - {cuda: 13, manager: conda, install: ['pytorch={version}=cuda13*'], available: '>=2.10'}
  - {cuda: 11, manager: conda, install: ['pytorch={version}=cuda11*'], available: '<2.6', versions: [2.5.1]}
  # The pytorch channel ended with 2.5. Its builds are named like py3.11_cuda12.4_cudnn9.1.0_0 and py3.11_cpu_0.
  - cuda: 12
    manager: conda
    in_place_of: &pytorch_channel ^py3\.\d+_
    install: ['pytorch={version}=py3*_cuda12*', pytorch-cuda=12, pytorch-mutex=1.0=cuda]
    removes: [cpuonly]
    channel: nvidia
    available: '>=2.1,<2.6'
    versions: [2.1.2, 2.5.1]
    architectures: [50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
  - cuda: 11.8
    manager: conda
    in_place_of: *pytorch_channel
    install: ['pytorch={version}=py3*_cuda11.8*', pytorch-cuda=11.8, pytorch-mutex=1.0=cuda]
    removes: [cpuonly]
    channel: nvidia
    available: '>=2.0,<2.6'
    versions: [2.0.1, 2.5.1]
    architectures: [37, 50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
windows:
  plain_release: cpu
  extended_through: (c10|torch)(_\w+)?\.dll
  symbols: '@(c10|at|torch|caffe2|pybind11)@@|^(aoti_)?torch_|THP'
  loads:
    - preload: always
      search: torch-dlls
      components: [cudart, nvjitlink, nvrtc, cublasLt, cublas, cufft, curand, cusparse, cusolver, cupti, cudnn]
    - {files: [torch/lib/torch_cuda.dll, torch/lib/torch_python.dll, torch/_C.*.pyd]}
    - {files: [torch/lib/caffe2_nvrtc.dll], purpose: kernels that are compiled on first use, severity: warning}
    - {search: torch-toolkit, components: [nvcc], purpose: building extensions, severity: warning, optional: true}
  code: [torch/lib/torch_cuda.dll]
