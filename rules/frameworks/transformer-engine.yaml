# It serves torch and JAX, each through a package of its own.
name: transformer-engine
source: >-
  transformer-engine 1.13.0, 2.5.0 and 2.21.0 (__init__.py, common/__init__.py, pytorch/__init__.py,
  pytorch/module/linear.py); the file lists of transformer-engine-cu12 1.13.0 and 2.21.0
module: transformer_engine
packages: [transformer-engine]
companions: [&parts 'transformer-engine-(cu\d+|torch|jax)']
variables: NVTE_\w+
imports: torch
build:
  - {backend: cuda, pattern: 'transformer-engine-cu(\d+)'}
  - {backend: unknown}
optional_files: [transformer_engine/wheel_lib/libnccl_ep.so]
in_step: {*parts : transformer-engine}
steps:
  # Its own import swallows this one's failure.
  - name: loading its part for torch
    needs: load
    run: |
      from importlib import metadata
      if list(metadata.distributions(name="transformer_engine_torch")):
          import transformer_engine.pytorch
  - name: a linear layer
    versions: '>=1.13'
    run: |
      import sys, unittest
      layers, torch = sys.modules.get("transformer_engine.pytorch"), sys.modules.get("torch")
      if not layers or torch.cuda.get_device_capability() < (8, 0):
          raise unittest.SkipTest("this test needs its part for torch, and an Ampere GPU or a newer one")
      layer = layers.Linear(32, 32, bias=False, init_method=torch.nn.init.ones_)
      assert (layer(torch.ones(16, 32, device=device)) - 32).abs().max() < 0.1
