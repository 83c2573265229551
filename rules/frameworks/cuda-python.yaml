# Up to 12.6 it holds the bindings itself. Later releases only require cuda-bindings.
name: cuda-python
source: cuda-python 12.6.0, 12.6.2.post1 and 12.8.0 (cuda.pyx, METADATA)
module: cuda
packages: [cuda-python]
conda: [cuda-python]
unless: cuda-bindings
role: incidental
build:
  - {backend: cuda, versions: '==12.*', version: 12}
  - {backend: cuda, versions: '==11.*', version: 11}
  - {backend: cuda}
steps:
  - {name: load the bindings, needs: load, versions: '<12.8', run: 'from cuda import cuda, cudart, nvrtc'}
  - name: count the GPUs
    versions: '<12.8'
    run: |
      from cuda import cuda
      (status,) = cuda.cuInit(0)
      assert status == cuda.CUresult.CUDA_SUCCESS, status
      assert cuda.cuDeviceGetCount()[1] > 0
