"""AMD's GPUs as the kernel lists them, and the ROCm that torch would take. Nothing of ROCm is started."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence

from cudadoctor.discover import sysroot
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.rocm import Rocm, gfx_name
from cudadoctor.model.facts.visible_devices import Devices, parse_visible_devices

_LIBRARY = re.compile(r"lib(amdhip64|hsa-runtime64|hip[a-z]+|roc[a-z]+|MIOpen|rccl)\.so\.\d+")
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/*-linux-gnu")


def find_rocm(variables: Mapping[str, str], site_packages: Sequence[str]) -> Rocm:
    hipcc = shutil.which("hipcc", path=variables.get("PATH", ""))
    root = next((root for root in _roots(variables, site_packages, hipcc) if root and _libraries(root)), None)
    override = re.fullmatch(
        r"\s*(\d{1,2})\.(\d{1,3})\.(\d{1,3})", variables.get("HSA_OVERRIDE_GFX_VERSION", "")
    )
    gpus = tuple(Gpu(index, "AMD GPU", gfx=gfx) for index, gfx in enumerate(_targets()))
    return Rocm(
        root=root,
        version=root and _version(root),
        hipcc=next(iter(matching(root, "bin/hipcc") if root else ()), hipcc),
        libraries=_libraries(root) if root else (),
        kernel_module=sysroot.text("/sys/module/amdgpu/version") or None,
        gpus=gpus,
        override=gfx_name(*map(int, override.groups())) if override else None,
        hidden_by=_hidden_by(variables, len(gpus)) if gpus else None,
    )


def _hidden_by(variables: Mapping[str, str], count: int) -> str | None:
    """HIP's list narrows ROCr's. Releases differ on an empty HIP list, so that is not judged."""
    hip = "HIP_VISIBLE_DEVICES" if variables.get("HIP_VISIBLE_DEVICES") else "CUDA_VISIBLE_DEVICES"
    for name in ("ROCR_VISIBLE_DEVICES", hip):
        text = variables.get(name)
        if text is not None and (text or name != hip):
            count = len(parse_visible_devices(text, Devices(count)).visible)
            if not count:
                return f'{name}="{text}"'
    return None


def _roots(variables: Mapping[str, str], sites: Sequence[str], hipcc: str | None) -> Iterator[str | None]:
    """In the order of torch's cpp_extension, then a distribution's own packages."""
    yield from (variables.get(name) for name in ("ROCM_HOME", "ROCM_PATH"))
    yield from (os.path.join(site, name) for name in ("_rocm_sdk_devel", "_rocm_sdk_core") for site in sites)
    yield hipcc and os.path.dirname(os.path.dirname(os.path.realpath(hipcc)))
    yield sysroot.located("/opt/rocm")
    yield sysroot.located("/usr") if sysroot.exists("/usr/bin/rocminfo") else None


def _libraries(root: str) -> tuple[str, ...]:
    paths = (path for folder in _LIBRARY_FOLDERS for path in matching(root, f"{folder}/lib*.so.*"))
    return tuple(path for path in paths if _LIBRARY.fullmatch(os.path.basename(path)))


def _version(root: str) -> str | None:
    """From ROCm's own record, or else from the name of HIP's runtime."""
    records = [read_text(path) or "" for path in matching(root, ".info/version*")]
    runtimes = [os.path.realpath(path) for path in _libraries(root) if "libamdhip64" in path]
    texts = (*records, *(path.rpartition(".so.")[2] for path in runtimes))
    return next((match[0] for text in texts if (match := re.match(r"\d+\.\d+(\.\d{1,2}\b)?", text))), None)


def _targets() -> Iterator[str]:
    nodes = sysroot.paths("/sys/class/kfd/kfd/topology/nodes/*/properties")
    for path in sorted(nodes, key=lambda path: (len(path), path)):
        match = re.search(r"^gfx_target_version (\d{1,6})$", sysroot.text(path), re.M)
        if number := match and int(match[1]):  # 0 marks a CPU
            yield gfx_name(number // 10000, number // 100 % 100, number % 100)
