# Add-ons of which only third parties have wheels for a recent torch.
name: torch-packages-builder
source: README.md of MiroPsota/torch_packages_builder
packages: detectron2|pytorch3d
framework: torch
third_parties:
  - {address: 'https://miropsota.github.io/torch_packages_builder/{package}/'}
