name: cupy
source: cupy-cuda12x 13.6.0 and 14.3.0 (_environment.py, cuda/__init__.py, cuda/compiler.py, cupy_backends/cuda/libs)
module: cupy
packages: [cupy, 'cupy-cuda\d+x?', 'cupy-rocm-.*', amd-cupy]
conda: [cupy-core, cupy]
variables: CUPY_\w+
wheels_only: cupy-(cuda|rocm).*
preloads_libraries: true
files: [cupy/_core/include/cupy/carray.cuh]
probe: cupy
build:
  - {backend: cuda, file: cupy/.data/_wheel.json, pattern: '"cuda": "(\d+)\.'}
  - {backend: cuda, pattern: 'cupy-cuda(\d\d)'}
  - {backend: rocm, pattern: 'cupy-rocm-(\d+)|amd-cupy'}
  - {backend: cuda, file: cupy/cuda/jitify.*.so, pattern: 'libnvrtc\.so\.(\d+)'}
  - {backend: unknown}
compiler: nvrtc
caps_architecture: true
ptx_from: nvrtc
ptx_when: CUPY_COMPILE_WITH_PTX
loads:
  - {files: [cupy/_core/core.*.so, cupy_backends/cuda/api/runtime.*.so]}

  - {versions: '>=14', search: pathfinder, components: [nvrtc], purpose: every kernel}
  - {versions: '>=14', search: pathfinder-headers, components: [headers], purpose: every kernel}
  - {versions: '>=14', search: pathfinder, components: [cublas], purpose: matrix products, side_use: true}
  - {versions: '>=14', search: pathfinder, components: [cufft], purpose: FFTs, side_use: true}
  - {versions: '>=14', search: pathfinder, components: [curand], purpose: random numbers, severity: warning}
  - {versions: '>=14', search: pathfinder, components: [cusparse], purpose: sparse matrices, severity: warning}
  - {versions: '>=14', search: pathfinder, components: [cusolver], purpose: cupy.linalg, severity: warning}

  - {versions: '<14', opened_by: cupy_backends/cuda/libs/nvrtc.*.so, components: [nvrtc], purpose: every kernel}
  - {versions: '<14', search: cupy-13-headers, components: [headers], purpose: every kernel, only_with: {nvrtc: '>=12.2'}}
  - {versions: '<14', files: [cupy_backends/cuda/libs/cublas.*.so], purpose: matrix products, side_use: true}
  - {versions: '<14', files: [cupy/cuda/cufft.*.so], purpose: FFTs, side_use: true}
  - {versions: '<14', files: [cupy_backends/cuda/libs/curand.*.so], purpose: random numbers, severity: warning}
  - {versions: '<14', files: [cupy_backends/cuda/libs/cusparse.*.so], purpose: sparse matrices, severity: warning}
  - {versions: '<14', files: [cupy_backends/cuda/libs/cusolver.*.so], purpose: cupy.linalg, severity: warning}
tight: {cuda-pathfinder: error, cuda-bindings: warning}
known_faults:
  - {versions: '<13.2', package: numpy, needs: '<2', reason: it was compiled against NumPy 1}
pythons: {'==13.*': '>=3.9,<3.14'}
builds:
  # An index may lack a variant at some version, hence <=. The extra came with 14.
  - {cuda: 13, install: ['cupy-cuda13x[ctk]<={version}'], available: '>=14'}
  - {cuda: 12, install: ['cupy-cuda12x[ctk]<={version}'], available: '>=14'}
  - {cuda: 13, install: ['cupy-cuda13x<={version}'], available: '>=13.6,<14', versions: [13.6.0]}
  - {cuda: 12, install: ['cupy-cuda12x<={version}'], available: '>=12,<14'}
  - {cuda: 11, install: ['cupy-cuda11x<={version}'], available: '<14', versions: [13.6.0]}
  - {cuda: 13, manager: conda, install: [cupy, cuda-version=13], available: '>=13.6', versions: [13.6.0]}
  - {cuda: 12, manager: conda, install: [cupy, cuda-version=12]}
  - {cuda: 11, manager: conda, install: [cupy, cuda-version=11], available: '<14', versions: [13.6.0]}
windows:
  build:
    - {backend: cuda, file: cupy/.data/_wheel.json, pattern: '"cuda": "(\d+)\.'}
    - {backend: cuda, pattern: 'cupy-cuda(\d\d)'}
    - {backend: cuda, file: cupy/cuda/jitify.*.pyd, pattern: 'nvrtc64_(\d\d)'}
    - {backend: unknown}
  loads:
    - {files: [cupy/_core/core.*.pyd, cupy_backends/cuda/api/runtime.*.pyd]}

    - {versions: '>=14', search: pathfinder, components: [nvrtc], purpose: every kernel}
    - {versions: '>=14', search: pathfinder-headers, components: [headers], purpose: every kernel}
    - {versions: '>=14', search: pathfinder, components: [cublas], purpose: matrix products, side_use: true}
    - {versions: '>=14', search: pathfinder, components: [cufft], purpose: FFTs, side_use: true}
    - {versions: '>=14', search: pathfinder, components: [curand], purpose: random numbers, severity: warning}
    # A DLL has no RUNPATH to lead it to another wheel, so cuda-pathfinder loads cuSPARSE's linker first.
    - {versions: '>=14', search: pathfinder, components: [nvjitlink], preload: always}
    - {versions: '>=14', search: pathfinder, components: [cusparse], purpose: sparse matrices, severity: warning}
    - {versions: '>=14', search: pathfinder, components: [cusolver], purpose: cupy.linalg, severity: warning}

    - {versions: '<14', search: cupy-13-dlls, components: [nvrtc], purpose: every kernel}
    # They come with the toolkit that it needs anyway.
    - {versions: '<14', search: cupy-13-headers, components: [headers], purpose: every kernel, optional: true}
    - {versions: '<14', search: cupy-13-dlls, components: [cublas], purpose: matrix products, side_use: true}
    - {versions: '<14', search: cupy-13-dlls, components: [cufft], purpose: FFTs, side_use: true}
    - {versions: '<14', search: cupy-13-dlls, components: [curand], purpose: random numbers, severity: warning}
    - {versions: '<14', search: cupy-13-dlls, components: [cusparse], purpose: sparse matrices, severity: warning}
    - {versions: '<14', search: cupy-13-dlls, components: [cusolver], purpose: cupy.linalg, severity: warning}
