name: liger-kernel
source: liger-kernel 0.5.2 and 0.8.7 (__init__.py, ops/__init__.py, ops/swiglu.py)
module: liger_kernel
packages: [liger-kernel]
variables: LIGER_KERNEL_IMPL
role: client
extends: torch
build: [{backend: unknown}]
steps:
  # In old releases its own import is empty, and so does not reach Triton.
  - {name: import liger_kernel.ops.swiglu, needs: load, versions: '>=0.5', run: import liger_kernel.ops.swiglu}
  - name: a gated activation
    versions: '>=0.5'
    run: |
      import unittest, torch
      from liger_kernel.ops.swiglu import LigerSiLUMulFunction
      if device == "cuda" and torch.cuda.get_device_capability() < (8, 0):
          raise unittest.SkipTest("this test needs an Ampere GPU or a newer one")
      ones = torch.ones(2, 64, device=device)
      assert (LigerSiLUMulFunction.apply(ones, ones) - 0.731).abs().max() < 0.01
