name: flash-attn
source: setup.py of flash-attn 2.8.3.post2; PyPI's list of its releases
packages: flash-attn
framework: torch
file: "https://github.com/Dao-AILab/flash-attention/releases/download/v{version}/\
  flash_attn-{version}+cu{cuda}torch{series}cxx11abi{abi}-{python}-{python}-{platform}.whl"
label: cu\d+torch[\d.]+cxx11abi(true|false)
versions: [2.8.3.post2, 2.8.3.post1, 2.8.3, 2.8.2, 2.8.1, 2.8.0.post2, 2.7.4.post1, 2.7.3, 2.7.2.post1]
