name: cuml
source: cuml-cu12 25.10.0 and 26.10.0 (__init__.py, cluster/kmeans.pyx, METADATA)
module: cuml
packages: [cuml, 'cuml-cu\d+']
conda: [cuml]
companions: ['libcuml(-cu\d+)?']
variables: RAPIDS_LIB\w+_PREFER_SYSTEM_LIBRARY
wheels_only: (lib)?cuml-cu\d+
build:
  - {backend: cuda, pattern: 'cuml-cu(\d+)'}
  - {backend: cuda, conda_build: 'cuda_?(\d\d)'}
  - {backend: cuda}
steps:
  - name: k-means on four points
    versions: '>=25.10'
    run: |
      import cuml, numpy
      points = numpy.array([[0, 0], [0, 1], [9, 9], [9, 8]], dtype="float32")
      labels = cuml.KMeans(n_clusters=2, random_state=0, output_type="numpy").fit(points).labels_
      assert labels[0] == labels[1] != labels[2] == labels[3]
