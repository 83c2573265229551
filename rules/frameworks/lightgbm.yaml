name: lightgbm
source: lightgbm 4.5.0 and 4.7.0 (libpath.py, lib_lightgbm.so); conda-forge's build strings from 4.4 to 4.7
module: lightgbm
packages: [lightgbm]
conda: [lightgbm]
companions: [liblightgbm]
role: either
carries_cuda: true
build:
  - {backend: cuda, conda_build: '^cuda(\d\d)'}
  - {backend: cuda, conda_build: ^cuda_}
  - {backend: cuda, file: lightgbm/lib/lib_lightgbm.so, pattern: '\.nv_fatbin', role: gpu}
  # PyPI's wheels have no CUDA, but they are not CPU builds: `device_type="gpu"` uses OpenCL.
  - {backend: other, role: incidental}
steps:
  - name: a round of boosting
    needs: any
    versions: '>=4'
    run: |
      import lightgbm, numpy
      column = numpy.arange(100.0)
      data = lightgbm.Dataset(column.reshape(-1, 1), label=column)
      assert lightgbm.train({"device_type": device, "verbose": -1}, data, 1).num_trees() == 1
