name: cuvs
source: cuvs-cu12 26.6.0 and 26.10.0 (__init__.py, distance/distance.pyx, METADATA); pylibraft-cu12 26.10.0
module: cuvs
packages: [cuvs, 'cuvs-cu\d+']
conda: [cuvs]
companions: ['libcuvs(-cu\d+)?']
variables: RAPIDS_LIB\w+_PREFER_SYSTEM_LIBRARY
wheels_only: (lib)?cuvs-cu\d+
build:
  - {backend: cuda, pattern: 'cuvs-cu(\d+)'}
  - {backend: cuda, conda_build: 'cuda_?(\d\d)'}
  - {backend: cuda}
steps:
  # Its import touches no extension, and says nothing if libcuvs fails to load.
  - {name: load an extension, needs: load, versions: '>=26.6', run: import cuvs.distance}
  - name: the distances between four points
    versions: '>=26.6'
    run: |
      import numpy
      from cuvs.distance import pairwise_distance
      from pylibraft.common import device_ndarray
      points, out = (device_ndarray(numpy.eye(4, dtype="float32")) for _ in range(2))
      pairwise_distance(points, points, out=out, metric="l1")
      assert out.copy_to_host().sum() == 24
