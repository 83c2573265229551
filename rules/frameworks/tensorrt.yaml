# From 10.0 on, the package called tensorrt only names the one for a CUDA major.
name: tensorrt
source: >-
  tensorrt 10.7.0 and 11.4.0.106, with tensorrt-cu12 and tensorrt-cu13 and their bindings (setup.py, PKG-INFO,
  __init__.py, the links of tensorrt.so)
module: tensorrt
packages: ['tensorrt-cu\d+']
companions: [tensorrt, 'tensorrt-cu\d+-(libs|bindings)']
build:
  - {backend: cuda, pattern: 'tensorrt-cu(\d+)'}
loads:
  # The bindings go on to a system's TensorRT where these cannot be imported.
  - {files: [tensorrt_libs/libnvinfer.so.*], severity: info}
