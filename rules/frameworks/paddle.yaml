name: paddle
source: >-
  paddlepaddle-gpu 2.4.2, 2.5.2 and 2.6.2 and paddlepaddle 2.6.2 and 3.3.1 (__init__.py, version/__init__.py);
  phi/backends/dynload/dynamic_loader.cc, from before and after it learned of NVIDIA's wheels
module: paddle
packages: [paddlepaddle, paddlepaddle-gpu]
variables: FLAGS_(cuda|cudnn|cublas|nccl)_dir
wheels_only: paddlepaddle.*
build:
  - {backend: cuda, file: paddle/version/__init__.py, pattern: '\ncuda_version += .(\d+\.\d+)'}
  - {backend: cpu, pattern: paddlepaddle$, role: incidental}
  - {backend: unknown}
loads:
  # Paddle 2 declares no NVIDIA dependency. At first use it asks for names with no version, which no wheel holds.
  - {versions: '<3', search: paddle-2-cudnn, opened_by: &core paddle/*/libpaddle.so, names: [libcudnn.so], purpose: convolutions, any_major: true}
  - {versions: '<3', search: paddle-2, opened_by: *core, names: [libcublas.so], purpose: matrix products, any_major: true}
  # A build of Paddle 3 that was made without NVIDIA's wheels keeps to those names.
  - {versions: '>=3', search: paddle-3, opened_by: *core, names: [libcudnn.so.9|libcudnn.so.8|libcudnn.so], purpose: convolutions, any_major: true}
searches:
  paddle-2:
    steps:
      - {via: FLAGS_cuda_dir, root: [$FLAGS_cuda_dir], folders: ['{root}']}
      - {via: loader, loader: true}
  paddle-2-cudnn:
    steps:
      - {via: FLAGS_cudnn_dir, root: [$FLAGS_cudnn_dir], folders: ['{root}']}
      - {via: loader, loader: true}
      - {via: system, folders: [/usr/local/cuda/lib64]}
  paddle-3:
    steps:
      - {via: site-packages, folders: ['{package}/{wheel}']}
      - {via: FLAGS_cudnn_dir, root: [$FLAGS_cudnn_dir], folders: ['{root}']}
      - {via: loader, loader: true}
      - {via: system, folders: [/usr/local/cuda/lib64]}
steps:
  - name: a matrix product and a convolution
    needs: any
    versions: '>=2.4'
    run: |
      import paddle
      paddle.set_device("gpu" if device == "cuda" else "cpu")
      ones = paddle.ones([1, 1, 4, 4])
      assert ones.place.is_gpu_place() == (device == "cuda")
      assert paddle.matmul(ones, ones).numpy().sum() == 64
      assert abs(paddle.nn.functional.conv2d(ones, ones).numpy().sum() - 16) < 0.01
windows:
  loads: []
