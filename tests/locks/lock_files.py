"""Lock files for the tests. uv writes its own, from a local index; the other tools' are small texts."""

import subprocess
import sys

from support.environments import TRIGGERED, clean_variables, doctor
from support.indexes import publish
from uv import find_uv_bin

LINUX = "sys_platform == 'linux'"
CUDA_12, CUDA_13 = "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime"


def judge(file, *arguments):
    result = doctor("check", "--lock", file, "--format", "json", *arguments)
    TRIGGERED.update(result.failed_checks)
    return result


def written(folder, text, name="requirements.txt"):
    (folder / name).write_text(text)
    return folder / name


def fill_index(index):
    publish(index, "torch", "2.10.0", requires=[f"{CUDA_12}==12.8.90; {LINUX}"], uploaded="2026-01-21")
    publish(index, "torch", "2.11.0", requires=[f"{CUDA_13}==13.0.96; {LINUX}"], uploaded="2026-03-23")
    publish(index, CUDA_12, "12.8.90", uploaded="2025-01-23")
    publish(index, CUDA_13, "13.0.96", uploaded="2025-10-09")
    publish(index, "torchaudio", "2.10.0", requires=["torch==2.10.0"], uploaded="2026-01-21")
    publish(index, "torchaudio", "2.11.0", uploaded="2026-03-23")
    publish(index, "trainer", "1.0", requires=["torch>=2.11"], uploaded="2026-04-01")
    publish(index, "plain", "1.0", uploaded="2025-01-01")


def uv_variables(index, folder):
    return {
        "UV_DEFAULT_INDEX": index,
        "PIP_INDEX_URL": index,
        "UV_CACHE_DIR": folder / "cache",
        "UV_PYTHON": sys.executable,
    }


def uv(folder, index, *words):
    variables = {name: value for name, value in clean_variables().items() if not name.startswith("UV_")}
    variables |= {name: str(value) for name, value in uv_variables(index.as_uri(), folder).items()}
    variables |= {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder), "UV_NO_SYSTEM_CONFIG": "1"}
    subprocess.run([find_uv_bin(), *words], cwd=folder, env=variables, check=True, capture_output=True)


def uv_lock(folder, index, tables):
    head = '[project]\nname = "sim"\nversion = "1"\nrequires-python = ">=3.10"\n'
    (folder / "pyproject.toml").write_text(head + tables)
    uv(folder, index, "lock")
    return folder / "uv.lock"


# Each holds a CUDA 13 build of torch, in a part that a plain install leaves out where the format has parts.
CUDA_13_TORCH = {
    "poetry.lock": f"""\
[[package]]
name = "{CUDA_13}"
version = "13.0.96"
groups = ["gpu"]
markers = "platform_system == \\"Linux\\""

[[package]]
name = "torch"
version = "2.11.0"
groups = ["gpu"]
files = [
    {{file = "torch-2.11.0-py3-none-any.whl", hash = "sha256:00"}},
]

[package.dependencies]
{CUDA_13} = {{version = "13.0.96", markers = "platform_system == \\"Linux\\""}}

[metadata]
lock-version = "2.1"
python-versions = "^3.10"
content-hash = "00"
""",
    "old-poetry.lock": """\
[[package]]
name = "Torch"
version = "2.11.0+cu130"
optional = true

[extras]
gpu = ["torch"]

[metadata]
lock-version = "2.0"
python-versions = "~3.12"
content-hash = "00"
""",
    "pdm.lock": f"""\
[metadata]
groups = ["default", "gpu"]
lock_version = "4.5.0"

[[package]]
name = "{CUDA_13}"
version = "13.0.96"
groups = ["gpu"]
marker = "{LINUX}"

[[package]]
name = "torch"
version = "2.11.0"
groups = ["gpu"]
dependencies = ["{CUDA_13}==13.0.96; {LINUX}"]
""",
    "pylock.toml": """\
lock-version = "1.0"
extras = ["gpu"]

[[packages]]
name = "torch"
version = "2.11.0+cu130"
marker = "'gpu' in extras"
""",
    "pixi.lock": """\
version: 6
environments:
  default:
    packages:
      linux-64:
      - conda: https://example.org/linux-64/python-3.12.9-h1_0.conda
  gpu:
    packages:
      linux-64:
      - conda: https://example.org/linux-64/python-3.12.9-h1_0.conda
      - conda: https://example.org/linux-64/pytorch-2.11.0-cuda130_mkl_py312_h2_300.conda
""",
    "conda-lock.yml": """\
version: 1
metadata:
  platforms: [linux-64, osx-arm64]
package:
- name: pytorch
  version: 2.11.0
  manager: conda
  platform: linux-64
  dependencies:
    python: '>=3.12,<3.13.0a0'
  url: https://example.org/linux-64/pytorch-2.11.0-cuda130_mkl_py312_h2_300.conda
  category: gpu
- name: pytorch
  version: 2.11.0
  manager: conda
  platform: osx-arm64
  url: https://example.org/osx-arm64/pytorch-2.11.0-cpu_generic_py312_h2_0.conda
  category: main
""",
    "explicit.txt": """\
# platform: linux-64
@EXPLICIT
https://example.org/linux-64/python-3.12.9-h1_0.conda#00
https://example.org/linux-64/pytorch-2.11.0-cuda130_mkl_py312_h2_300.conda#00
""",
    "exported.txt": "# platform: linux-64\npython=3.12.9=h1_0\npytorch=2.11.0=cuda130_mkl_py312_h2_300\n",
    "environment.yml": f"""\
name: sim
dependencies:
  - python=3.12.9=h1_0
  - pip:
      - {CUDA_13}==13.0.96
      - torch==2.11.0
""",
    "requirements.txt": """\
--extra-index-url https://example.org/simple
# the model

Torch==2.11.0+cu130 \\
    --hash=sha256:00  # pinned
-e .
""",
}
