name: xgboost
source: >-
  xgboost 2.0.3, 2.1.3 and 3.5.0, xgboost-cpu 3.4.1 and xgboost-cu12 3.4.1 (libpath.py, libxgboost.so); conda-forge's
  build strings from 1.5 to 3.4; PyPI's metadata of 2.1.4 to 3.5.0, for Arm from 3.1.2
module: xgboost
packages: [xgboost, xgboost-cpu, 'xgboost-cu\d+']
conda: [py-xgboost]
conda_metapackages: {py-xgboost-gpu: cuda, py-xgboost-cpu: cpu, xgboost: unknown}
companions: [libxgboost]
role: either
carries_cuda: true
build:
  - {backend: cuda, conda_build: '^cuda(\d\d)'}
  - {backend: cpu, conda_build: ^cpu_}
  - {backend: cpu, pattern: xgboost-cpu, role: incidental}
  # The runtime is linked in, so the CUDA version comes from its PTX.
  - {backend: cuda, file: &library xgboost/lib/libxgboost.so, pattern: '\.nv_fatbin'}
  # Such as the manylinux2014 wheels of 2.1, which pip takes on an old glibc.
  - {backend: cpu, file: *library, pattern: not compiled with GPU support, role: incidental}
  - {backend: unknown}
# Before 3.1.3, the Arm wheels are for the CPU alone.
builds:
  - {cuda: 13, install: &plain ['xgboost=={version}'], available: '>=3.4', platforms: [linux], machines: [x86_64, aarch64]}
  - {cuda: 12, install: *plain, available: '>=2.1,<3.4', versions: [3.2.0, 3.3.0], platforms: [linux], machines: [x86_64]}
  - {cuda: 12, install: *plain, available: '>=3.1.3,<3.4', versions: [3.2.0, 3.3.0], platforms: [linux], machines: [aarch64]}
  - {cuda: 12, manager: conda, install: ['py-xgboost={version}=cuda12*']}
pythons: {'>=3': '>=3.10', '>=3.3': '>=3.12'}
steps:
  - name: a round of boosting
    needs: any
    versions: '>=2'
    run: |
      import json, numpy, xgboost
      data = xgboost.DMatrix(numpy.eye(4), label=[0, 1, 0, 1])
      booster = xgboost.train({"device": device, "tree_method": "hist"}, data, 1)
      used = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
      assert used.startswith(device), "XGBoost fell back on the CPU"
