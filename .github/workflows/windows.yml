name: Windows
on: [push, pull_request]
permissions:
  contents: read
jobs:
  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # The tests make their Pythons from conda-forge's.
      - uses: mamba-org/setup-micromamba@v2
      - run: micromamba --version # without it the tests would be skipped
      - run: python -m pip install -e . pytest hypothesis
      - run: python -m pytest -q -rs -m windows tests/windows
