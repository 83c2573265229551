name: unsloth
source: unsloth 2024.12.11 and 2026.10.9 (__init__.py, _gpu_init.py, device_type.py, METADATA)
module: unsloth
packages: [unsloth]
companions: [unsloth-zoo]
# Named one by one, since UNSLOTH_STUDIO_PASSWORD shares the prefix.
variables: UNSLOTH_(ALLOW_CPU|FORCE_GPU_PATH|COMPILE_DISABLE|ZOO_DISABLE_GPU_INIT)
extends: torch
build: [{backend: unknown}]
tight: {unsloth-zoo: warning}
