name: pyg
source: >-
  README.md of torch-scatter 2.1.2 and of pyg-team/pyg-lib; of MiroPsota/torch_packages_builder and
  astral-sh-build/build-pyg-lib
packages: torch-(scatter|sparse|cluster|spline-conv)|pyg-lib
framework: torch
# The page of a series' first release serves the whole series.
pages:
  - https://data.pyg.org/whl/torch-{framework}+{build}.html
  - https://data.pyg.org/whl/torch-{series}.0+{build}.html
label: pt\d+(cu\d+|cpu)
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
  - {address: 'https://miropsota.github.io/torch_packages_builder/{package}/'}
