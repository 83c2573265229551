name: mamba-ssm
source: get_wheel_url in setup.py of 1.2.2, 2.2.2, 2.2.3.post2, 2.2.4 and 2.3.2.post1; PyPI's list of releases
packages: mamba-ssm
framework: torch
file: "https://github.com/state-spaces/mamba/releases/download/v{version}/\
  mamba_ssm-{version}+cu{cuda}torch{series}cxx11abi{abi}-{python}-{python}-{platform}.whl"
label: cu\d+torch[\d.]+cxx11abi(true|false)
versions: [2.3.2.post1, 2.3.1, 2.3.0, 2.2.6.post3, 2.2.5, 2.2.4, 2.2.3.post2, 2.2.2, 2.1.0, 2.0.4, 1.2.2, 1.1.4]
eras:
  - {versions: '<2.2.3', cuda: {11: 118, 12: 122}}
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
