name: faiss
source: >-
  faiss-cpu 1.9.0.post1 and 1.16.1, faiss-gpu 1.7.2 and 1.15.1, faiss-gpu-cu12 1.9.0.post1 and 1.14.1.post1, and
  faiss-gpu-cuvs 1.15.1 (__init__.py, loader.py, swigfaiss.py); conda-forge's build strings from 1.7 to 1.10;
  PyPI's metadata of faiss-gpu
module: faiss
packages: [faiss, faiss-cpu, faiss-gpu, 'faiss-gpu-cu\d+', faiss-gpu-cuvs]
conda: [faiss]
conda_metapackages: {faiss-gpu: cuda, faiss-cpu: cpu}
companions: [libfaiss, libfaiss-avx2]
variables: FAISS_(OPT_LEVEL|DISABLE_CPU_FEATURES)|_FAISS_WHEEL_DISABLE_\w+
wheels_only: faiss-gpu.*
build:
  - {backend: cuda, conda_build: 'cuda(\d\d)'}
  # Retrieval libraries depend on the CPU build, and many people choose it beside a GPU.
  - {backend: cpu, conda_build: cpu, role: incidental}
  - {backend: cpu, pattern: faiss-cpu, role: incidental}
  - {backend: cuda, pattern: 'faiss-gpu-cu(\d+)'}
  - {backend: cuda, file: faiss/libfaiss.so, pattern: 'libcublas\.so\.(\d+)'}
  - {backend: cuda, pattern: faiss-gpu}
  - {backend: unknown}
pythons: {'>=1.14': '>=3.10'}
builds:
  - {cuda: 12, install: ['faiss-gpu=={version}'], available: '==1.15.*', versions: [1.15.1], platforms: [linux], machines: [x86_64]}
  - {cuda: 12, manager: conda, install: ['faiss={version}=*cuda12*']}
# The loader tries the builds for wider CPU instructions first, and falls back on the plain one.
optional_files: [faiss/_swigfaiss_*]
steps:
  - name: a nearest-neighbour search
    needs: any
    run: |
      import faiss, numpy
      points, index = numpy.eye(8, dtype="float32"), faiss.IndexFlatL2(8)
      if device == "cuda":
          resources = faiss.StandardGpuResources()
          resources.noTempMemory()
          resources.setPinnedMemory(0)
          index = faiss.index_cpu_to_gpu(resources, 0, index)
      index.add(points)
      assert index.search(points, 1)[1].ravel().tolist() == list(range(8))
