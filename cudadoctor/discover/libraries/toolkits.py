"""Every CUDA toolkit that a package could come across."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator

from cudadoctor.discover.environment.locate import Patient
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.libraries import Toolkit

_DEBIAN = "/usr/lib/nvidia-cuda-toolkit"
_WINDOWS = r"NVIDIA GPU Computing Toolkit\CUDA\v*"
_SIGNS = (
    "bin/nvcc*",
    "nvvm",
    "libdevice",
    "lib*/libcudart.so*",
    "lib*/libnvrtc.so*",
    "include/cuda_runtime.h",
    "bin/cudart64_*.dll",
    "bin/x64/cudart64_*.dll",
)


def find_toolkits(patient: Patient) -> tuple[Toolkit, ...]:
    toolkits: dict[str, Toolkit] = {}
    for origin, root in _candidates(patient):
        real = os.path.realpath(root)
        if real not in toolkits and os.path.isdir(real) and any(matching(real, sign) for sign in _SIGNS):
            nvcc = shutil.which("nvcc", path=os.path.join(root, "bin"))
            toolkits[real] = Toolkit(root, origin, toolkit_version(root), nvcc)
    return tuple(toolkits.values())


def nvcc_root(patient: Patient) -> str | None:
    nvcc = shutil.which("nvcc", path=patient.variables.get("PATH"))
    return nvcc and os.path.dirname(os.path.dirname(nvcc))


def toolkit_version(root: str) -> str | None:
    if match := re.search(
        r'"cuda" *: *\{[^}]*"version" *: *"(\d+\.\d+)', read_text(f"{root}/version.json") or ""
    ):
        return match[1]
    folders = (os.path.join(root, "include"), *matching(root, "targets/*/include"))
    return next(filter(None, map(headers_version, folders)), None)


def headers_version(folder: str) -> str | None:
    text = read_text(os.path.join(folder, "cuda_runtime_api.h"), 16384) or ""
    match = re.search(r"#define +CUDART_VERSION +(\d{4,5})\b", text)
    return match and f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}"


def _candidates(patient: Patient) -> Iterator[tuple[str, str]]:
    environment, on_windows = patient.environment, patient.environment.platform == "win32"
    if environment.kind == "conda":
        yield "conda", os.path.join(environment.prefix, "Library") if on_windows else environment.prefix
    for site in environment.site_packages:
        yield from (
            ("wheels", root)
            for name in ("cu[0-9]*", "cuda_nvcc")
            for root in matching(site, os.path.join("nvidia", name))
        )
    yield from ((name, root) for name in ("CUDA_HOME", "CUDA_PATH") if (root := patient.variables.get(name)))
    if on_windows:
        yield from (
            ("system", root) for root in matching(patient.variables.get("PROGRAMFILES", ""), _WINDOWS)
        )
    else:
        yield from (("system", root) for root in (*matching("/usr/local", "cuda*"), "/opt/cuda"))
    if root := nvcc_root(patient):
        yield "PATH", root
    yield "Debian", _DEBIAN
