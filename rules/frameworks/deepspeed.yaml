name: deepspeed
source: deepspeed 0.16.2 and 0.20.3 (setup.py, git_version_info.py, op_builder/builder.py, real_accelerator.py)
module: deepspeed
packages: [deepspeed]
conda: [deepspeed]
variables: DS_(ACCELERATOR|BUILD_OPS|SKIP_CUDA_CHECK|IGNORE_CUDA_DETECTION)
extends: torch
# A build without operators is no CPU build: it compiles each one when a configuration first asks for it.
build: [{backend: unknown}]
optional_files: [deepspeed/ops/*.so]
