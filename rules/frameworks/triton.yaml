# Triton mostly comes along with torch, which needs it only for torch.compile.
name: triton
source: triton 3.1.0 and 3.9.0 (runtime/build.py, backends/nvidia, knobs.py)
module: triton
packages: [triton, pytorch-triton]
conda: [triton]
variables: TRITON_\w+
wheels_only: triton
bundles_compiler: true
role: incidental
probe: triton
build: [{backend: cuda}]
loads:
  - {files: [triton/_C/libtriton.so, triton/backends/nvidia/lib/*.bc, triton/backends/nvidia/bin/ptxas*]}
  - {search: path, names: [$CC|gcc|clang], purpose: its launcher}
  - {search: python-include, names: [Python.h], purpose: its launcher}
  - {search: triton, names: [$TRITON_PTXAS_BLACKWELL_PATH|ptxas-blackwell|ptxas], purpose: every kernel, versions: '>=3.6', optional: true}
  - {search: triton, names: [$TRITON_PTXAS_PATH|ptxas], purpose: every kernel, versions: '>=3,<3.6', optional: true}
  - {search: triton, names: [libdevice.10.bc], purpose: kernels with mathematical functions, versions: '>=3', optional: true}
compiler: ptxas
