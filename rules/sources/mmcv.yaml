name: mmcv
source: docs/en/get_started/installation.md and docs/en/_static/version.json of open-mmlab/mmcv
packages: mmcv(-full)?
framework: torch
# The makers' guide uses both spellings of torch's series.
pages:
  - https://download.openmmlab.com/mmcv/dist/{build}/torch{series}/index.html
  - https://download.openmmlab.com/mmcv/dist/{build}/torch{series}.0/index.html
cuda: [11.3, 11.6, 11.7, 11.8, 12.1]
folder: /mmcv/dist/
third_parties:
  - {address: 'https://wheels.astral.sh/simple/{build}/', platform: linux}
  - {address: 'https://miropsota.github.io/torch_packages_builder/mmcv/'}
