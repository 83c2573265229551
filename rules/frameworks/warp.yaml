# NVRTC and the runtime are linked in. It compiles to a cubin where the driver is too old for its PTX.
name: warp
source: warp-lang 1.5.0 and 1.20.1 (context.py, build.py, bin/warp.so); conda-forge's build strings from 1.11 to 1.17
module: warp
packages: [warp-lang]
conda: [warp-lang]
wheels_only: warp-lang
role: either
carries_cuda: true
build:
  - {backend: cuda, conda_build: '^cuda(\d\d)'}
  - {backend: cpu, conda_build: ^cpu_}
  - {backend: cuda, file: &library warp/bin/warp.so, pattern: 'Cuda compilation tools, release (\d+\.\d+)'}
  - {backend: unknown}
loads:
  - {files: [*library], purpose: every kernel}
steps:
  - name: a kernel
    needs: any
    versions: '>=1.5'
    run: |
      import tempfile, warp, warp.utils
      with tempfile.TemporaryDirectory() as cache:
          warp.config.kernel_cache_dir = cache
          warp.init()
          floats = warp.zeros(4, dtype=float, device=device)
          warp.utils.array_cast(warp.ones(4, dtype=int, device=device), floats)
          assert floats.numpy().sum() == 4
