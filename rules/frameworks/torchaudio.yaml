name: torchaudio
source: torchaudio 2.11.1 (version.py, _extension/utils.py); PyPI's metadata of each release
module: torchaudio
packages: [torchaudio]
conda: [torchaudio]
wheels_only: torchaudio
extends: torch
build:
  - {backend: cuda, file: torchaudio/version.py, pattern: '\+cu(\d\d)\d'}
  - {backend: rocm, file: torchaudio/version.py, pattern: '\+rocm(\d+\.\d+)'}
  # Nearly all of it is torch's own operations, so its CPU build serves a GPU too.
  - {backend: unknown}
loads:
  - {files: [torchaudio/lib/libtorchaudio.so], versions: '>=2.1'}
tight: {torch: error}
known_faults:
  - {versions: '>=2.11', package: torch, needs: '>=2.11', reason: it calls the stable interface of torch 2.11}
  - {versions: '==2.11.0', package: torch, needs: '<2.15', reason: it refuses a torch of another CUDA minor}
pairs: {2.0: 2.0.*, 2.1: 2.1.*, 2.2: 2.2.*, 2.3: 2.3.*, 2.4: 2.4.*, 2.5: 2.5.*, 2.6: 2.6.*, 2.7: 2.7.*,
        2.8: 2.8.*, 2.9: 2.9.*, 2.10: 2.10.*, 2.11: 2.11.*, 2.12: 2.11.*, 2.13: 2.11.*, 2.14: 2.11.*,
        2.15: 2.11.*, 2.16: 2.11.*}
windows:
  loads: [{files: [torchaudio/lib/libtorchaudio.pyd], versions: '>=2.1'}]
