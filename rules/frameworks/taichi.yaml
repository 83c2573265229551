# It brings its own compiler, and needs nothing of CUDA but the driver.
name: taichi
source: taichi 1.7.2 and 1.7.4 (lang/misc.py, _version_check.py, taichi_python.so)
module: taichi
packages: [taichi]
variables: TI_(ARCH|ENABLE_CUDA)
wheels_only: taichi
role: either
carries_cuda: true
opens_unversioned_driver: true
build: [{backend: cuda}]
steps:
  - name: a kernel
    needs: any
    versions: '>=1.7'
    run: |
      import os, taichi
      os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # or init() goes to the network
      os.environ.pop("TI_ARCH", None)  # it would beat the argument
      taichi.init(arch=getattr(taichi, device), enable_fallback=False, offline_cache=False, device_memory_GB=0.125)
      field = taichi.field(taichi.i32, 4)
      field.fill(2)
      assert field.to_numpy().sum() == 8
