name: torch
source: libc10.so of torch 2.5.1; PyTorch's release notes of 2.6 and 2.7 for the C++ ABI
packages: torch
new_abi:
  file: torch/lib/libc10.so
  pattern: _ZN3c10\w+__cxx11
  builds: {'>=2.7': '', '==2.6.*': '>=12.6'}
