name: xformers
source: >-
  xformers 0.0.22, 0.0.28.post3, 0.0.32.post2, 0.0.34, 0.0.35 and 0.0.36 (cpp_lib.json, _cpp_lib.py, ops/__init__.py,
  ops/fmha); conda-forge's builds of 0.0.34; mslk 0.0.0 on PyPI
module: xformers
packages: [xformers]
conda: [xformers]
variables: XFORMERS_\w+
extends: torch
build:
  # 0.0.35 accepts any newer torch, so a package that can do without it often brings one for another CUDA.
  - {backend: cuda, file: &record xformers/cpp_lib.json, pattern: '"cuda": (\d\d)\d\d', versions: '<0.0.35'}
  - {backend: cuda, file: *record, pattern: '"cuda": \d'}
  - {backend: cpu, file: *record, pattern: '"cuda": null, "(?:hip": null|torch")'}
  - {backend: any, versions: '>=0.0.36'}
  - {backend: unknown}
loads:
  # Without it the import only warns, but attention refuses the GPU. 0.0.36 has no binaries.
  - {files: [xformers/_C.so], purpose: attention on a GPU, side_use: true, versions: '<0.0.36'}
known_faults:
  # Its other operators work without it.
  - versions: '>=0.0.36'
    package: mslk
    needs: '>0.0.0'
    severity: info
    reason: its attention kernels have moved there, and the mslk on PyPI is empty
    source: the folder of https://download.pytorch.org/whl that is named for torch's CUDA, such as cu130
steps:
  - {name: import xformers.ops, needs: load, run: import xformers.ops}
  - name: attention
    versions: '>=0.0.22'
    run: |
      import unittest, torch, xformers.ops
      if getattr(xformers._cpp_lib, "_cpp_library_load_exception", None):
          raise unittest.SkipTest("its extension did not load")
      if not getattr(xformers.ops, "_HAS_MSLK", True):
          raise unittest.SkipTest("mslk is missing")
      ones = torch.ones(1, 16, 2, 64, dtype=torch.float16, device=device)
      assert (xformers.ops.memory_efficient_attention(ones, ones, ones) - 1).abs().max() < 0.01
windows:
  loads: [{files: [xformers/_C.pyd], purpose: attention on a GPU, side_use: true, versions: '<0.0.36'}]
