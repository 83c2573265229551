name: bitsandbytes
source: bitsandbytes 0.50.2 (cextension.py)
module: bitsandbytes
packages: [bitsandbytes]
conda: [bitsandbytes]
variables: BNB_\w+
wheels_only: bitsandbytes
extends: torch
probe: bitsandbytes
build: [{backend: unknown}]
variant: {file: 'bitsandbytes/libbitsandbytes_cuda{digits}.so', variable: BNB_CUDA_VERSION, nearest: '>=0.50'}
windows:
  variant: {file: 'bitsandbytes/libbitsandbytes_cuda{digits}.dll'}
