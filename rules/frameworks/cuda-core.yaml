# It mostly comes along with numba-cuda or nvmath-python, and takes its CUDA major from cuda-bindings.
name: cuda-core
source: cuda-core 0.1.1, 0.3.2, 0.7.0 and 1.3.1 (__init__.py, METADATA); Device and Stream in the first and last
module: cuda.core
packages: [cuda-core]
conda: [cuda-core]
wheels_only: cuda-core
role: incidental
build: [{backend: cuda}]
steps:
  - {name: load its classes, needs: load, versions: '<0.5', run: import cuda.core.experimental}
  - name: a stream
    run: |
      try:
          from cuda.core import Device
      except ImportError:
          from cuda.core.experimental import Device
      gpu = Device(0)
      gpu.set_current()
      gpu.create_stream().sync()
