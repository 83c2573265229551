name: torchao
source: torchao 0.7.0, 0.13.0, 0.16.0 and 0.18.0 (the wheels' file lists, __init__.py)
module: torchao
packages: [torchao]
variables: TORCHAO_\w+
extends: torch
# Most of it is torch's own operations. It goes on without its binaries, so their CUDA need not be torch's.
build: [{backend: any}]
loads:
  # Later releases open it only with the torch that it was built for.
  - {files: [torchao/_C.*.so], purpose: &purpose a few special kernels, severity: warning, versions: '<0.13'}
  - {files: [torchao/_C*.so], purpose: *purpose, severity: info}
steps:
  - name: 8-bit quantisation
    needs: any
    run: |
      import torch
      from torchao import quantization
      config = getattr(quantization, "Int8WeightOnlyConfig", None) or quantization.int8_weight_only
      model = torch.nn.Sequential(torch.nn.Linear(32, 32, bias=False, device=device))
      torch.nn.init.ones_(model[0].weight)
      quantization.quantize_(model, config())
      assert (model(torch.ones(2, 32, device=device)) - 32).abs().max() < 0.5
