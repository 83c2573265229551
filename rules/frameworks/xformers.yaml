name: xformers
source: >-
  xformers 0.0.22, 0.0.28.post3, 0.0.32.post2, 0.0.34, 0.0.35 and 0.0.36 (cpp_lib.json, _cpp_lib.py, ops/fmha);
  conda-forge's builds of 0.0.34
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
steps:
  - {name: import xformers.ops, needs: load, run: import xformers.ops}
  - name: attention
    versions: '>=0.0.22'
    run: |
      import unittest, torch, xformers.ops
      if getattr(xformers._cpp_lib, "_cpp_library_load_exception", None):
          raise unittest.SkipTest("its extension did not load")
      ones = torch.ones(1, 16, 2, 64, dtype=torch.float16, device=device)
      assert (xformers.ops.memory_efficient_attention(ones, ones, ones) - 1).abs().max() < 0.01
windows:
  loads: [{files: [xformers/_C.pyd], purpose: attention on a GPU, side_use: true, versions: '<0.0.36'}]
