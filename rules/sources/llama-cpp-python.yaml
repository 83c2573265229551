name: llama-cpp-python
source: README.md, scripts/releases-to-pep-503.sh and .github/workflows/build-wheels-cuda.yaml of abetlen/llama-cpp-python
packages: llama-cpp-python
pages: ['https://abetlen.github.io/llama-cpp-python/whl/{build}/llama-cpp-python/']
cuda: [11.8, 12.1, 12.2, 12.3, 12.4, 12.5, 13.0, 13.2]
# The page links release files, whose names have no label.
folder: /abetlen/llama-cpp-python/releases/download/|/llama-cpp-python/whl/
