name: ctranslate2
source: >-
  ctranslate2 4.9.4 (ctranslate2.libs, specs/model_spec.py); its CHANGELOG.md and src/cuda/cublas_stub.cc; the Arm wheels of
  3.24.0 and 4.9.4
module: ctranslate2
packages: [ctranslate2]
variables: CT2_\w+
wheels_only: ctranslate2
role: either
imports: torch
imports_unless: _LAZY_SUBMODULES
probe: ctranslate2
build:
  - {backend: cuda, file: ctranslate2.libs/libctranslate2*, pattern: 'libcublas\.so\.(\d+)'}
  - {backend: unknown}
loads:
  - {files: [ctranslate2/_ext*.so]}
  # It declares no NVIDIA dependency, and opens this by bare name on first use.
  - {opened_by: ctranslate2.libs/libctranslate2*, components: [cublas], purpose: every model}
code: [ctranslate2.libs/libctranslate2*]
pythons: {'<4': '<3.13', '>=4.6': '>=3.9'}
# The Arm wheels are for the CPU alone.
builds:
  - {cuda: 12, install: ['ctranslate2=={version}'], available: '>=4.6.3', versions: [4.9.5], machines: [x86_64]}
  - {cuda: 11, install: ['ctranslate2=={version}'], available: '>=2,<4', versions: [3.24.0], machines: [x86_64]}
windows:
  build:
    - {backend: cuda, file: &dll ctranslate2/ctranslate2.dll, pattern: 'cublas64_(\d+)\.dll'}
    - {backend: unknown}
  loads:
    - {files: [*dll, ctranslate2/_ext*.pyd]}
    - {search: ctranslate2-dlls, components: [cublas], purpose: every model}
    - {names: [cudnn_ops_infer64_8.dll, cudnn_cnn_infer64_8.dll], purpose: &convolutions 'convolutions, as in Whisper', versions: '>=3,<4.5'}
    - {names: [cudnn_ops64_9.dll, cudnn_cnn64_9.dll], purpose: *convolutions, versions: '>=4.5,<4.6.3'}
  code: [*dll]
