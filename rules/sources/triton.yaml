name: triton
source: README.md of woct0rdho/triton-windows
packages: triton(-windows)?
framework: torch
on_windows:
  package: triton-windows
  pairs: {2.4: 3.1.*, 2.5: 3.1.*, 2.6: 3.2.*, 2.7: 3.3.*, 2.8: 3.4.*, 2.9: 3.5.*, 2.10: 3.6.*}
