name: tensorflow
source: >-
  tensorflow 2.22.0 (cuda_config.h, build_info.py, libtensorflow_framework.so.2, METADATA); the extras of 2.14.1 to 2.16.1;
  build_info.py of the Arm wheel of 2.22.1; cuda_config.h of 2.4.0 and 2.14.0
module: tensorflow
packages: [tensorflow, tensorflow-cpu, tensorflow-gpu, tf-nightly]
conda: [tensorflow-base]
conda_metapackages: {tensorflow-gpu: cuda, tensorflow-cpu: cpu, tensorflow: unknown}
variables: TF_(?!(VAR|TOKEN|CLI)_)\w+  # Terraform shares the prefix
wheels_only: tensorflow.*
preloads_libraries: true
role: either
clients: 3
extended_through: libtensorflow_(framework|cc)\.so
symbols: 10tensorflow|3tsl|4absl|^TF_
probe: tensorflow
build:
  - {backend: cuda, file: tensorflow/python/platform/build_info.py, pattern: '''cuda_version'', ''(\d+\.\d+)'}
  - {backend: cuda, file: tensorflow/include/third_party/gpus/cuda/cuda_config.h, pattern: 'TF_CUDA_VERSION "(\d+\.\d+)'}
  - {backend: cuda, file: tensorflow/python/platform/build_info.py, pattern: "'is_cuda_build', True", version: 12}
  - {backend: rocm, file: tensorflow/python/platform/build_info.py, pattern: "'is_rocm_build', True"}
  - {backend: cpu, file: tensorflow/python/platform/build_info.py}
  - {backend: unknown}
loads:
  - {files: [tensorflow/libtensorflow_framework.so.2]}
  - opened_by: tensorflow/libtensorflow_framework.so.2
    components: [cudart, cublas, cublasLt, cufft, cusolver, cusparse, cudnn]
    purpose: &listing listing a GPU at all
  - {search: xla, components: [libdevice], purpose: kernels with mathematical functions, any_major: true}
  - {search: xla-tools, components: [ptxas], purpose: compiling kernels, severity: warning, any_major: true}
sonames:
  - {file: tensorflow/include/third_party/gpus/cuda/cuda_config.h, pattern: &macro '(?i)TF_{component}_VERSION "([\d.]+)"'}
  - {file: tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h, pattern: *macro}
  - {file: tensorflow/python/platform/build_info.py, pattern: '''{component}_version'', ''(\d+)'}
minimums: {cudnn: declared}
code: [tensorflow/libtensorflow_cc.so.2]
known_faults:
  - {versions: '<2.18', package: numpy, needs: '<2', reason: it was compiled against NumPy 1}
libraries_from: tensorflow[and-cuda]=={version}
pythons: {'==2.15.*': '>=3.9,<3.12'}
builds:
  # The extra of 2.15.0 requires tensorrt-libs 8.6.1, which PyPI lacks. The Arm wheels are for the CPU alone.
  - cuda: 12
    install: ['tensorflow[and-cuda]=={version}']
    available: '>=2.15.0.post1'
    versions: [2.15.1]
    platforms: [linux]
    machines: [x86_64]
  - {cuda: 12, manager: conda, install: ['tensorflow={version}=cuda12*']}
# 2.10 was the last release with CUDA on native Windows.
windows:
  build:
    - {backend: cuda, file: tensorflow/python/platform/build_info.py, pattern: "'is_cuda_build', True", version: 11.2}
    - {backend: cpu, file: tensorflow/python/platform/build_info.py}
    - {backend: cpu, versions: '>=2.11'}
    - {backend: unknown}
  loads:
    - {components: [cudart, cublas, cublasLt, cufft, curand, cusolver, cusparse], purpose: *listing}
    - {names: [cudnn64_8.dll], purpose: *listing}
  libraries_from: ''
  builds: []
