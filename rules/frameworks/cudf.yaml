name: cudf
source: cudf-cu12 24.12.0, 26.2.1 and 26.12.0 (__init__.py, METADATA); libcudf-cu12 26.2.1 (load.py)
module: cudf
packages: [cudf, 'cudf-cu\d+']
conda: [cudf]
companions: ['(py)?libcudf(-cu\d+)?']
variables: (CUDF|RAPIDS)_NO_INITIALIZE|RAPIDS_LIB\w+_PREFER_SYSTEM_LIBRARY
wheels_only: (py)?(lib)?cudf-cu\d+
build:
  - {backend: cuda, pattern: 'cudf-cu(\d+)'}
  - {backend: cuda, conda_build: 'cuda_?(\d\d)'}
  - {backend: cuda}
steps:
  - name: the sum of a column
    run: |
      import cudf
      assert cudf.Series([1, 2, 3]).sum() == 6
