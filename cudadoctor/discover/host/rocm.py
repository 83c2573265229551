"""AMD's GPUs as the kernel lists them, and the ROCm that torch would take. Nothing of ROCm is started."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.files import matching, read_text
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.host import Rocm, gfx_name
from cudadoctor.model.facts.visible_devices import Devices, parse_visible_devices
from cudadoctor.model.paths import stem_of

_OVERRIDE = re.compile(r"\s*(\d{1,2})\.(\d{1,3})\.(\d{1,3})")
_LIBRARY_FOLDERS = ("lib", "lib64", "lib/*-linux-gnu")


def find_rocm(variables: Mapping[str, str], site_packages: Sequence[str], library_pattern: str) -> Rocm:
    gpus = tuple(Gpu(index, "AMD GPU", gfx=gfx) for index, gfx in enumerate(_targets()))
    override = _OVERRIDE.fullmatch(variables.get("HSA_OVERRIDE_GFX_VERSION", ""))
    rocm = Rocm(
        hipcc=shutil.which("hipcc", path=variables.get("PATH", "")),
        kernel_module=sysroot.text("/sys/module/amdgpu/version") or None,
        gpus=gpus,
        override=gfx_name(*map(int, override.groups())) if override else None,
        hidden_by=_hidden_by(variables, len(gpus)) if gpus else None,
    )
    for root in filter(None, _roots(variables, site_packages, rocm.hipcc)):
        libraries = _libraries(root, library_pattern)
        if libraries:
            own_hipcc = matching(root, "bin/hipcc")
            hipcc = own_hipcc[0] if own_hipcc else rocm.hipcc
            return replace(
                rocm, root=root, version=_version(root, libraries), hipcc=hipcc, libraries=libraries
            )
    return rocm


def _hidden_by(variables: Mapping[str, str], count: int) -> str | None:
    """The setting that hides every GPU. HIP's list narrows ROCr's; releases differ on an empty HIP list."""
    hip = "HIP_VISIBLE_DEVICES" if variables.get("HIP_VISIBLE_DEVICES") else "CUDA_VISIBLE_DEVICES"
    for name in ("ROCR_VISIBLE_DEVICES", hip):
        text = variables.get(name)
        if text is not None and (text or name != hip):
            count = len(parse_visible_devices(text, Devices(count)).visible)
            if not count:
                return f'{name}="{text}"'
    return None


def _roots(variables: Mapping[str, str], sites: Sequence[str], hipcc: str | None) -> Iterator[str | None]:
    """ROCm's possible roots, in the order of torch's cpp_extension, then a distribution's own packages."""
    yield from (variables.get(name) for name in ("ROCM_HOME", "ROCM_PATH"))
    for name in ("_rocm_sdk_devel", "_rocm_sdk_core"):
        yield from (os.path.join(site, name) for site in sites)
    yield hipcc and os.path.dirname(os.path.dirname(os.path.realpath(hipcc)))
    yield sysroot.located("/opt/rocm")
    yield sysroot.located("/usr") if sysroot.exists("/usr/bin/rocminfo") else None


def _libraries(root: str, pattern: str) -> tuple[str, ...]:
    paths = []
    for folder in _LIBRARY_FOLDERS:
        paths += matching(root, f"{folder}/lib*.so.*")
    return tuple(path for path in paths if re.fullmatch(pattern, os.path.basename(path)))


def _version(root: str, libraries: Sequence[str]) -> str | None:
    """ROCm's version, from its own record or else from the name of HIP's runtime."""
    texts = [read_text(path) or "" for path in matching(root, ".info/version*")]
    runtimes = [os.path.realpath(path) for path in libraries if stem_of(path) == "libamdhip64"]
    texts += [os.path.basename(path).partition(".so.")[2] for path in runtimes]
    for text in texts:
        if match := re.match(r"\d+\.\d+(\.\d{1,2}\b)?", text):
            return match[0]
    return None


def _targets() -> Iterator[str]:
    nodes = sysroot.paths("/sys/class/kfd/kfd/topology/nodes/*/properties")
    for path in sorted(nodes, key=lambda path: (len(path), path)):
        match = re.search(r"^gfx_target_version (\d{1,6})$", sysroot.text(path), re.M)
        number = int(match[1]) if match else 0
        if number:  # 0 marks a CPU
            yield gfx_name(number // 10000, number // 100 % 100, number % 100)
