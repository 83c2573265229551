name: flash-attn
source: flash-attn 2.0.9, 2.7.2.post1 and 2.8.3.post2 (setup.py, flash_attn_interface.py)
module: flash_attn
packages: [flash-attn]
conda: [flash-attn]
variables: FLASH_(ATTENTION|ATTN)_\w+
extends: torch
build: [{backend: unknown}]
steps:
  - name: attention
    versions: '>=2'
    run: |
      import unittest, flash_attn, torch
      if torch.cuda.get_device_capability() < (8, 0):
          raise unittest.SkipTest("it has no kernels for GPUs before Ampere")
      ones = torch.ones(1, 16, 2, 64, dtype=torch.float16, device=device)
      assert (flash_attn.flash_attn_func(ones, ones, ones) - 1).abs().max() < 0.01
