name: vllm
source: >-
  vllm 0.4.2, 0.6.5, 0.11.0, 0.20.0, 0.23.0, 0.24.0 and 0.35.0 (the wheels' file lists, _custom_ops.py, envs.py,
  platforms, vllm_flash_attn)
module: vllm
packages: [vllm]
conda: [vllm]
variables: VLLM_(TARGET_DEVICE|ATTENTION_BACKEND|(NCCL|CUDART)_SO_PATH|ENABLE_CUDA_COMPATIBILITY|CUDA_COMPATIBILITY_PATH)
# Its wheels on PyPI keep a plain linux tag inside. A build from source has a local version label.
wheels_only: vllm
extends: torch
build:
  - {backend: cpu, file: vllm/_version.py, pattern: '\+[\w.]*cpu'}
  - {backend: cuda, file: vllm/_C*.so, pattern: 'libcudart\.so\.(\d+)'}
  - {backend: unknown}
loads:
  # Newer releases open these only once an engine starts. 0.24 has the second alone.
  - {files: &kernels [vllm/_C.*.so, vllm/_C_stable_libtorch.*.so], purpose: every model}
  - {files: [vllm/_moe_C*.so], purpose: mixtures of experts, severity: warning}
  - files: [vllm/vllm_flash_attn/vllm_flash_attn_c.*.so, vllm/vllm_flash_attn/_vllm_fa2_C.*.so]
    purpose: FlashAttention
    severity: warning
code: *kernels
# Its processors for images import this, but only once an engine starts.
tight: {torchvision: warning}
steps:
  - name: loading its kernels
    needs: load
    run: |
      import importlib.util, torch
      for name in ("vllm._C", "vllm._C_stable_libtorch"):
          if torch.version.cuda and importlib.util.find_spec(name):
              importlib.import_module(name)
  - name: an RMS norm
    versions: '>=0.4.2'
    run: |
      import torch
      from vllm import _custom_ops
      rows = torch.full((2, 64), 3.0, dtype=torch.float16, device=device)
      result = torch.zeros_like(rows)
      _custom_ops.rms_norm(result, rows, torch.ones_like(rows[0]), 1e-6)
      assert (result - 1).abs().max() < 0.01
