# Each of its parts opens another library at first use, and it can run on the CPU, so none is listed.
name: nvmath-python
source: nvmath-python 0.2.1 and 1.1.0 (__init__.py, bindings/__init__.py, METADATA)
module: nvmath
packages: [nvmath-python]
conda: [nvmath-python]
wheels_only: nvmath-python
role: either
build: [{backend: cuda}]
steps:
  # From 1.1 at the latest, its import touches no extension.
  - {name: load the bindings, needs: load, versions: '>=0.2.1', run: 'from nvmath.bindings import cublas, cufft'}
