name: causal-conv1d
source: get_wheel_url in setup.py of 1.1.1, 1.4.0, 1.5.0.post5, 1.5.0.post8 and 1.7.0; PyPI's list of releases
packages: causal-conv1d
framework: torch
file: "https://github.com/Dao-AILab/causal-conv1d/releases/download/v{version}/\
  causal_conv1d-{version}+cu{cuda}torch{series}cxx11abi{abi}-{python}-{python}-{platform}.whl"
label: cu\d+torch[\d.]+cxx11abi(true|false)
versions: [1.7.0, 1.6.2.post1, 1.6.1, 1.6.0, 1.5.3.post1, 1.5.2, 1.5.0.post8, 1.4.0, 1.2.2.post1, 1.1.3.post1]
eras:
  - {versions: '<1.5', cuda: {11: 118, 12: 122}}
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
