# Numba's built-in CUDA target. Most installs of Numba only ever use the CPU.
name: numba
source: numba 0.68.1 (cuda/cuda_paths.py, cuda/cudadrv)
module: numba
packages: [numba]
conda: [numba]
variables: NUMBA_\w+
unless: numba-cuda
role: incidental
files: [numba/cuda/__init__.py]
probe: numba
build: [{backend: cuda}]
cuda_from: [nvvm, cudart]
compiler: nvvm
ptx_from: nvvm
opens_unversioned_driver: true
loads:
  - {files: [llvmlite/binding/libllvmlite.so]}
  - {search: numba, names: ['libnvvm.so.*'], purpose: every kernel}
  - {search: numba, components: [libdevice], purpose: every kernel}
  - {search: numba, names: ['libcudart.so.*'], purpose: choosing the architecture}
tight: {numpy: error, llvmlite: error}
# The built-in target never looks in wheels. numba-cuda takes over from it, and does.
ignores_wheels: true
libraries_from: numba-cuda[cu{major}]
windows:
  loads:
    - {search: numba, components: [nvvm], purpose: every kernel}
    - {search: numba, components: [libdevice], purpose: every kernel}
    - {search: numba, components: [cudart], purpose: choosing the architecture}
