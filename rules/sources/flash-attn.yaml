name: flash-attn
source: >-
  get_wheel_url in setup.py of 2.3.4, 2.5.8, 2.6.0.post1, 2.6.1, 2.6.3, 2.7.0.post2 and 2.8.3.post2; PyPI's list of
  releases; README.md of mjun0812/flash-attention-prebuild-wheels
packages: flash-attn
framework: torch
file: "https://github.com/Dao-AILab/flash-attention/releases/download/v{version}/\
  flash_attn-{version}+cu{cuda}torch{series}cxx11abi{abi}-{python}-{python}-{platform}.whl"
label: cu\d+torch[\d.]+cxx11abi(true|false)
versions: [2.8.3.post2, 2.8.3.post1, 2.8.3, 2.8.2, 2.8.1, 2.8.0.post2, 2.7.4.post1, 2.7.3, 2.7.2.post1, 2.7.1.post4,
           2.7.0.post2, 2.6.3, 2.5.9.post1, 2.5.8, 2.4.2, 2.3.6]
eras:
  - {versions: '<2.6.1', cuda: {11: 118, 12: 122}}
  - {versions: '<2.7', cuda: {11: 118, 12: 123}}
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
  - {address: 'https://github.com/mjun0812/flash-attention-prebuild-wheels/releases'}
