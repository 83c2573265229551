name: triton
source: README.md of triton-lang/triton-windows; for torch 2.14, the Triton that it requires on Linux
packages: triton(-windows)?
framework: torch
on_windows:
  package: triton-windows
  pairs: {2.4: 3.1.*, 2.5: 3.1.*, 2.6: 3.2.*, 2.7: 3.3.*, 2.8: 3.4.*, 2.9: 3.5.*, 2.10: 3.6.*, 2.11: 3.6.*, 2.12: 3.7.*,
          2.13: 3.7.*, 2.14: 3.8.*}
  reason: torch.compile is made for that release
  # Triton 3.3 dropped Turing, whose owners keep 3.2 beside a newer torch.
  gpus: '>=8'
  users: sageattention|sageattn\d|unsloth|liger-kernel
