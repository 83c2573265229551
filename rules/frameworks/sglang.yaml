# Its kernels are in sgl-kernel. Old releases install only the client, without torch, unless an extra is named.
name: sglang
source: sglang 0.4.0.post2, 0.4.6.post5, 0.5.23 and 1.0.1 (METADATA, __init__.py, srt/entrypoints/engine.py)
module: sglang
packages: [sglang]
variables: SGLANG_SKIP_SGL_KERNEL_VERSION_CHECK
role: client
extends: torch
build: [{backend: unknown}]
# It pins them exactly, but the server refuses only older ones.
tight: {sgl-kernel: warning, sglang-kernel: warning}
