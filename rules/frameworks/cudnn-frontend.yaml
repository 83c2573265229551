name: nvidia-cudnn-frontend
source: nvidia-cudnn-frontend 1.17.0 and 1.35.1 (__init__.py)
module: cudnn
packages: [nvidia-cudnn-frontend]
role: incidental
build: [{backend: cuda}]
loads:
  # Its import goes on in silence without cuDNN, on which it declares no dependency.
  - {search: cudnn-frontend, names: [libcudnn.so.9|libcudnn.so], purpose: every graph, any_major: true}
searches:
  cudnn-frontend:
    steps:
      - {via: site-packages, folders: ['{site}/nvidia/cudnn/lib', '{site}/nvidia/cudnn_jit/lib']}
      - {via: loader, loader: true}
windows: {loads: []}
