# It mostly comes along with torch, Numba or RAPIDS. Which libraries it opens is up to its caller, so none is listed.
name: cuda-bindings
source: cuda-bindings 12.8.0, 12.9.11 and 13.5.1 (__init__.py, driver.pyx, METADATA)
module: cuda.bindings
packages: [cuda-bindings]
conda: [cuda-bindings]
companions: [cuda-python]
wheels_only: cuda-bindings
role: incidental
build:
  - {backend: cuda, versions: '==13.*', version: 13}
  - {backend: cuda, versions: '==12.*', version: 12}
  - {backend: cuda, versions: '==11.*', version: 11}
  - {backend: cuda}
steps:
  - {name: load the bindings, needs: load, run: 'from cuda.bindings import driver, nvrtc, runtime'}
  - name: count the GPUs
    run: |
      from cuda.bindings import driver
      (status,) = driver.cuInit(0)
      assert status == driver.CUresult.CUDA_SUCCESS, status
      assert driver.cuDeviceGetCount()[1] > 0
