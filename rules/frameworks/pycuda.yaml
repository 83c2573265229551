name: pycuda
source: pycuda 2024.1.2 and 2026.1 (driver.py, compiler.py)
module: pycuda
packages: [pycuda]
conda: [pycuda]
variables: PYCUDA_\w+
build: [{backend: cuda}]
loads:
  - {files: [pycuda/_driver*.so]}
  # Many programs only move memory with it, as for TensorRT, and never compile.
  - {search: path, names: [nvcc], purpose: SourceModule and gpuarray, severity: info, any_major: true}
steps:
  - name: a copy to the GPU and back
    run: |
      import numpy, pycuda.driver as driver
      driver.init()
      context = driver.Device(0).make_context()
      try:
          ones = numpy.ones(4, dtype="float32")
          assert driver.from_device_like(driver.to_device(ones), ones).sum() == 4
      finally:
          context.pop()
windows:
  loads: [{files: [pycuda/_driver*.pyd]}]
