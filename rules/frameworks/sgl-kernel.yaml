# SGLang's kernels. The package is called sglang-kernel from 0.4 on.
name: sgl-kernel
source: >-
  sgl-kernel 0.1.0, 0.1.6, 0.3.12, 0.3.13 and 0.3.21, and sglang-kernel 0.4.10 (the wheels' file lists, __init__.py,
  load_utils.py, elementwise.py)
module: sgl_kernel
packages: [sgl-kernel, sglang-kernel]
extends: torch
build:
  - {backend: cuda, file: sgl_kernel/common_ops.*.so, pattern: &runtime 'libcudart\.so\.(\d+)'}
  - {backend: cuda, file: sgl_kernel/sm100/common_ops.*.so, pattern: *runtime}
  - {backend: unknown}
loads:
  # From 0.3.13 on, Hopper gets the copy in sm90, and every other GPU the one in sm100.
  - {files: [sgl_kernel/common_ops.*.so, sgl_kernel/sm100/common_ops.*.so]}
code: [sgl_kernel/common_ops.*.so, sgl_kernel/sm*/common_ops.*.so]
steps:
  - name: a gated activation
    versions: '>=0.1'
    run: |
      import unittest, sgl_kernel, torch
      if torch.cuda.get_device_capability() < (8, 0):
          raise unittest.SkipTest("this test needs an Ampere GPU or a newer one")
      result = sgl_kernel.silu_and_mul(torch.ones(2, 128, dtype=torch.float16, device=device))
      assert (result - 0.731).abs().max() < 0.01
