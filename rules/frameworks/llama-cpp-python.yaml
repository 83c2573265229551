name: llama-cpp-python
source: >-
  llama-cpp-python 0.2.90, 0.3.5 and 0.3.38 (CMakeLists.txt, llama_cpp.py, and ggml's ggml-backend-reg.cpp and
  CMakeLists.txt); conda-forge's llama-cpp-python 0.3.16 and its builds of llama.cpp
module: llama_cpp
packages: [llama-cpp-python]
conda: [llama-cpp-python]
companions: [llama.cpp]  # conda keeps the libraries there
variables: LLAMA_CPP_LIB(_PATH)?|GGML_(CUDA_\w+|BACKEND_PATH)
build:
  - {backend: cuda, file: &ggml llama_cpp/lib/libggml*.so, pattern: 'libcublas[-\w]*\.so\.(\d+)'}
  # Another vendor's back end, or CUDA linked statically.
  - {backend: unknown, file: *ggml, pattern: 'ggml_backend_(?!cpu|blas|rpc|amx)[a-z]+_reg(?:_devices)?\x00'}
  # pip builds this one unless CMAKE_ARGS asks for more, and many packages depend on it.
  - {backend: cpu, file: llama_cpp/lib/libggml.so, pattern: 'ggml_backend_cpu_(?:reg|init)', role: incidental}
  - {backend: cuda, conda_build: '^cuda(\d\d)\d'}
  - {backend: cpu, conda_build: ^cpu_, role: incidental}
  - {backend: unknown, role: either}
