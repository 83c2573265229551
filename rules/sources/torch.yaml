name: torch
source: >-
  The matrices that rules/frameworks/torch.yaml cites. For the C++ ABI, libc10.so of torch 2.5.1, and pytorch/pytorch
  pull requests 142064 and 143423. For the add-ons, s3_management/manage.py of pytorch/test-infra, and torchcodec's README
packages: torch
addons: torch(vision|audio|codec|ao|text|data|rec|-tensorrt)|xformers|fbgemm-gpu
new_abi:
  file: torch/lib/libc10.so
  pattern: _ZN3c10\w+__cxx11
  builds: {'>=2.7': '', '==2.6.*': '>=12.6'}
# They join the builds of the framework's file.
builds:
  - cuda: 13.2
    index: https://download.pytorch.org/whl/cu132
    install: ['torch=={version}+cu132']
    available: '>=2.12,<2.17'
    versions: [2.12.1, 2.13.0, 2.14.1, 2.15.0, 2.16.0]
    architectures: [75, 80, 86, 90, 100, 120]
    machines: [x86_64]
  - cuda: 13.0
    index: https://download.pytorch.org/whl/cu130
    install: ['torch=={version}+cu130']
    available: '>=2.9,<2.15'
    versions: [2.9.1, 2.10.0, 2.11.0]
    architectures: [75, 80, 86, 90, 100, 120]
    machines: [x86_64]
  - cuda: 12.8
    index: https://download.pytorch.org/whl/cu128
    install: ['torch=={version}+cu128']
    available: '>=2.7,<2.12'
    versions: [2.7.1, 2.8.0, 2.9.1, 2.10.0, 2.11.0]
    architectures: [75, 80, 86, 90, 100, 120]
    machines: [x86_64]
  - cuda: 12.6
    index: https://download.pytorch.org/whl/cu126
    install: ['torch=={version}+cu126']
    available: '>=2.6,<2.15'
    versions: [2.6.0, 2.7.1, 2.8.0, 2.9.1, 2.10.0, 2.11.0, 2.12.1, 2.13.0, 2.14.1]
    architectures: [50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
  - cuda: 12.4
    index: https://download.pytorch.org/whl/cu124
    install: ['torch=={version}+cu124']
    available: '>=2.4,<2.7'
    versions: [2.4.1, 2.5.1, 2.6.0]
    architectures: [50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
  - cuda: 12.1
    index: https://download.pytorch.org/whl/cu121
    install: ['torch=={version}+cu121']
    available: '>=2.1,<2.6'
    versions: [2.2.2, 2.3.1, 2.4.1, 2.5.1]
    architectures: [50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
  - cuda: 11.8
    index: https://download.pytorch.org/whl/cu118
    install: ['torch=={version}+cu118']
    available: '>=2.0,<2.8'
    versions: [2.0.1, 2.1.2, 2.2.2, 2.3.1, 2.4.1, 2.5.1, 2.6.0, 2.7.1]
    architectures: [37, 50, 60, 70, 75, 80, 86, 90]
    machines: [x86_64]
  # For Arm servers. Before 2.9, these architectures are the least that the builds are known to have.
  - cuda: 13.2
    index: https://download.pytorch.org/whl/cu132
    install: ['torch=={version}+cu132']
    available: '>=2.12,<2.15'
    versions: [2.12.1, 2.13.0, 2.14.1]
    architectures: [80, 90, 100, 110, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 13.0
    index: https://download.pytorch.org/whl/cu130
    install: ['torch=={version}+cu130']
    available: '>=2.9,<2.15'
    versions: [2.9.1, 2.10.0, 2.11.0]
    architectures: [80, 90, 100, 110, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.9
    index: https://download.pytorch.org/whl/cu129
    install: ['torch=={version}+cu129']
    available: '==2.8.*'
    versions: [2.8.0]
    architectures: [90, 100, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.8
    index: https://download.pytorch.org/whl/cu128
    install: ['torch=={version}+cu128']
    available: '>=2.9,<2.12'
    versions: [2.9.1, 2.10.0, 2.11.0]
    architectures: [80, 90, 100, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.8
    index: https://download.pytorch.org/whl/cu128
    install: ['torch=={version}+cu128']
    available: '==2.7.*'
    versions: [2.7.1]
    architectures: [90, 100, 120]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.6
    index: https://download.pytorch.org/whl/cu126
    install: ['torch=={version}+cu126']
    available: '>=2.9,<2.15'
    versions: [2.9.1, 2.10.0, 2.11.0, 2.12.1, 2.13.0, 2.14.1]
    architectures: [80, 90]
    platforms: [linux]
    machines: [aarch64]
  - cuda: 12.6
    index: https://download.pytorch.org/whl/cu126
    install: ['torch=={version}+cu126']
    available: '==2.6.*'
    versions: [2.6.0]
    architectures: [90]
    platforms: [linux]
    machines: [aarch64]
