# It compiles its kernels with nvcc on first use, which takes too long for a live test.
name: flashinfer
source: flashinfer-python 0.2.5, 0.5.0, 0.6.6 and 0.7.8 (jit/env.py, jit/cpp_ext.py, METADATA)
module: flashinfer
packages: [flashinfer-python, flashinfer]
companions: [flashinfer-cubin, flashinfer-jit-cache.*]
variables: FLASHINFER_(NVCC|DISABLE_(JIT|VERSION_CHECK)|WORKSPACE_BASE|(CACHE|CUBIN)_DIR)
extends: torch
build: [{backend: any}]
loads:
  # Built for CUDA 13, whichever CUDA the rest is used with.
  - {files: [flashinfer/moe_ep/*.so], purpose: expert parallelism, severity: info}
