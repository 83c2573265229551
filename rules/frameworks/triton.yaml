# Triton mostly comes along with torch, which needs it only for torch.compile.
name: triton
source: triton 3.1.0, 3.6.0 and 3.9.0 (runtime/build.py, backends/nvidia, knobs.py); triton-windows 3.2.0 and 3.8.0
module: triton
packages: [triton, pytorch-triton, triton-windows]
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
  # From 3.6 on there are two, and get_ptxas chooses by the GPU.
  - {search: triton, names: &usual [$TRITON_PTXAS_PATH|ptxas], versions: '>=3,<3.6', purpose: every kernel, optional: true, falls_back: true}
  - {search: triton, names: *usual, versions: '>=3.6,<3.9', gpus: '<10', purpose: every kernel, optional: true, falls_back: true}
  - {search: triton, names: *usual, versions: '>=3.9', gpus: '<9', purpose: every kernel, optional: true, falls_back: true}
  - {search: triton, names: &newer [$TRITON_PTXAS_BLACKWELL_PATH|ptxas-blackwell|ptxas], versions: '>=3.6,<3.9', gpus: '>=10',
     purpose: every kernel, optional: true, falls_back: true}
  - {search: triton, names: *newer, versions: '>=3.9', gpus: '>=9', purpose: every kernel, optional: true, falls_back: true}
  - {search: triton, names: [libdevice.10.bc], purpose: kernels with mathematical functions, versions: '>=3', optional: true}
compiler: ptxas
# Its TinyCC links Python from a .def file of its own, so of an embedded Python it lacks only the headers.
windows:
  loads:
    - {files: [triton/_C/libtriton.pyd, triton/backends/nvidia/lib/*.bc, triton/backends/nvidia/bin/ptxas.exe]}
    - {search: python-include, names: [Python.h], purpose: its launcher}
