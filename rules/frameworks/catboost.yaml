name: catboost
source: catboost 1.2.7 and 1.2.10 (core.py, utils.py, _catboost.so); conda-forge's build strings from 1.0 to 1.2.10
module: catboost
packages: [catboost]
conda: [catboost]
wheels_only: catboost
role: either
carries_cuda: true
build:
  - {backend: cuda, conda_build: '^cuda(\d\d)'}
  # The runtime is linked in, so the CUDA version comes from its PTX.
  - {backend: cuda, file: catboost/_catboost.so, pattern: '\.nv_fatbin'}
  - {backend: unknown, role: incidental}
# Named here, so that a build without CUDA is not tested on the GPU.
loads:
  - files: &binaries [catboost/_catboost.so]
code: *binaries
steps:
  # Training would reserve 95% of the GPU's memory.
  - name: count the GPUs
    run: |
      from catboost.utils import get_gpu_device_count
      assert get_gpu_device_count() > 0, "CatBoost sees no GPU"
