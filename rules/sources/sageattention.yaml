# Its makers publish no compiled wheels.
name: sageattention
source: README.md of astral-sh-build/build-sageattention; thu-ml/SageAttention issue 146
packages: sageattention
framework: torch
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
  - {address: 'https://github.com/woct0rdho/SageAttention/releases', platform: win32}
