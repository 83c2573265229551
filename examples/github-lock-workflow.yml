# Save as .github/workflows/cuda-lock.yml. It installs none of the project's packages, and needs no GPU.
name: CUDA lock
on: [push, pull_request]
permissions:
  contents: read

jobs:
  lock:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Install cudadoctor
        env:
          SOURCE: ${{ vars.CUDADOCTOR_SOURCE }} # a repository variable: git+URL@commit, or a path
        run: pipx install "$SOURCE"
      - name: Judge the lock against the cluster
        run: cudadoctor check --lock uv.lock --python 3.12 --driver 535 --gpu A100 --format github
