# For these, PyPI has at times only a stub of source, whose build downloads the wheel.
name: nvidia
source: pyproject.toml of tensorrt-cu12-libs 11.4.0.106 and cudf-cu12 24.8.3; PKG-INFO of tensorrt-cu12 11.4.0.106
packages: "tensorrt(-lean|-dispatch)?(-cu\\d+(-libs|-bindings)?)?|\
  (lib|pylib|dask-)?(cudf|cuml|cugraph|cuvs|cucim|cuspatial|raft|raft-dask|rmm|kvikio)-cu\\d+"
index: https://pypi.nvidia.com
