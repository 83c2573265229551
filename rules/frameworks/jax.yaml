name: jax
source: >-
  jax 0.12.1 (_src/lib/__init__.py); jax-cuda12-pjrt 0.12.1 (__init__.py); the plug-ins' metadata; jaxlib 0.5.1 and 0.5.3
  (plugin_support.py); the extras of jax 0.4.27, 0.4.37, 0.5.2, 0.7.1 and 0.7.2; PyPI's list of the plug-ins' files
module: jax
packages: [jax]
conda: [jax]
companions: [jaxlib, 'jax-(cuda|rocm)\d+-(plugin|pjrt)', libtpu, jax-metal, jax-oneapi-plugin]
variables: (JAX|XLA)_\w+
wheels_only: jaxlib|jax-.*
preloads_libraries: true
clients: 2
probe: jax
build:
  - {backend: cuda, pattern: 'jax-cuda(\d+)-p'}
  - {backend: rocm, pattern: 'jax-rocm(\d+)-p'}
  - {backend: cuda, file: jax_plugins/xla_cuda13/__init__.py, version: 13}
  - {backend: cuda, file: jax_plugins/xla_cuda12/__init__.py, version: 12}
  - {backend: unknown, pattern: libtpu|jax-metal|jax-oneapi}
  - {backend: unknown, file: jaxlib/cuda/_solver.so}
  - {backend: cpu}
loads:
  - {files: [jaxlib/libjax_common.so]}
  - preload: always
    search: preload
    components: [cudart, nvrtc, cublas, cublasLt, nccl, cupti, cusparse, cusolver, cufft, nvshmem, cudnn]
  - {files: ['jax_cuda{major}_plugin/_versions.so', 'jax_plugins/xla_cuda{major}/xla_cuda_plugin.so']}
  - opened_by: jax_cuda{major}_plugin/_versions.so
    components: [cudart, cudnn, cufft, cupti, cublas, cusparse]
    purpose: its start-up check, or it falls to the CPU
  - {opened_by: 'jax_cuda{major}_plugin/_solver.so', components: [cusolver], purpose: jax.numpy.linalg, severity: warning}
  - {search: jax, components: [libdevice], purpose: kernels with mathematical functions, any_major: true}
  - {search: jax, components: [ptxas], purpose: compiling kernels, severity: warning, any_major: true}
minimums: {cudart: 12.1, cublas: 12.1, cusparse: 12.1, cudnn: declared}
code: ['jax_cuda{major}_plugin/_prng.so']
compiler: ptxas
skips_compiler_before: 11.8  # openxla/xla, FindPtxAsExecutable
tight: {jaxlib: error, jax-cuda12-pjrt: error, jax-cuda13-pjrt: error}
in_step: {'jax-cuda\d+-plugin': jaxlib}
in_step_versions: '>=0.5.3'
libraries_from: jax[cuda{major}]=={version}
pythons: {'<0.4.31': '>=3.9,<3.13', '>=0.4.34,<0.7': '>=3.10,<3.14'}
builds:
  - {cuda: 12, install: &cuda12 ['jax[cuda12]=={version}'], available: '>=0.4.27', versions: [0.4.30], platforms: [linux], machines: [x86_64]}
  - {cuda: 12, install: *cuda12, available: '>=0.4.27,!=0.4.38', versions: [0.4.30, 0.5.3], platforms: [linux], machines: [aarch64]}
  # 0.7.1 has the extra, but there is no plug-in of that version.
  - {cuda: 13, install: ['jax[cuda13]=={version}'], available: '>=0.7.2', platforms: [linux]}
  - {cuda: 12, manager: conda, install: ['jaxlib=*=cuda12*']}
windows: {builds: []}
