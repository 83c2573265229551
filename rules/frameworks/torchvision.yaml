name: torchvision
source: torchvision 0.20.1 and 0.29.2 (version.py, extension.py); PyPI's metadata of each release
module: torchvision
packages: [torchvision]
conda: [torchvision]
wheels_only: torchvision
extends: torch
probe: torchvision
build:
  - {backend: cuda, file: torchvision/version.py, pattern: '\+cu(\d\d)\d'}
  - {backend: rocm, file: torchvision/version.py, pattern: '\+rocm(\d+\.\d+)'}
  - {backend: cuda, file: torchvision/_C*.so, pattern: 'libcudart[-\w.]*\.so\.(\d+)'}
  - {backend: rocm, file: torchvision/_C*.so, pattern: libamdhip64}
  - {backend: cpu, file: torchvision/_C*.so}
  - {backend: unknown}
loads:
  - {files: [torchvision/_C*.so]}
code: [torchvision/_C*.so]
tight: {torch: error}
pairs: {2.0: 0.15.*, 2.1: 0.16.*, 2.2: 0.17.*, 2.3: 0.18.*, 2.4: 0.19.*, 2.5: 0.20.*, 2.6: 0.21.*, 2.7: 0.22.*,
        2.8: 0.23.*, 2.9: 0.24.*, 2.10: 0.25.*, 2.11: 0.26.*, 2.12: 0.27.*, 2.13: 0.28.*, 2.14: 0.29.*,
        2.15: 0.29.*, 2.16: 0.29.*}
windows:
  plain_release: cpu
  build:
    - {backend: cuda, file: torchvision/version.py, pattern: '\+cu(\d\d)\d'}
    - {backend: rocm, file: torchvision/version.py, pattern: '\+rocm(\d+\.\d+)'}
    - {backend: cuda, file: torchvision/_C*.pyd, pattern: 'cudart64_(\d\d)'}
    - {backend: cpu, file: torchvision/_C*.pyd}
    - {backend: unknown}
  loads: [{files: [torchvision/_C*.pyd]}]
  code: [torchvision/_C*.pyd]
