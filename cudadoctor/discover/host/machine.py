"""The machine as /proc, /sys and /dev show it, and the container or job around this process."""

from __future__ import annotations

import contextlib
import os
import platform
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.host import limits
from cudadoctor.discover.host.rocm import find_rocm
from cudadoctor.model.facts.host import Card, Cluster, Host, Node, Runtime, Vendor
from cudadoctor.model.tables.hosts import ContainerRuntime, HostTables

_VENDORS: dict[str, Vendor] = {"0x10de": "NVIDIA", "0x1002": "AMD"}
# AMD's MI300 is a processing accelerator (0x12), and an NVSwitch is a bridge.
_GPU_CLASSES, _BRIDGE_CLASS = ("0x03", "0x12"), "0x0680"
_MODULES = ("nvidia", "nvidia_uvm", "nouveau", "nova_core", "amdgpu")
_NODES = ("nvidia[0-9]*", "nvidiactl", "nvidia-uvm", "nvmap", "dxg", "kfd", "dri/renderD*")
_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
# Nothing marks a build step. These mounts are the best hint that BuildKit and buildah give.
_BUILD_MOUNTS = re.compile(r"/buildkit/executor/|/volumes/buildx_buildkit_|/buildah\d+/")
_JOB_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
_CUDA_MODULE = re.compile(r"cuda|cudnn|nccl|nvhpc", re.I)


def find_host(variables: Mapping[str, str], site_packages: Sequence[str], tables: HostTables) -> Host:
    host = Host(platform.system(), f"{platform.system()} {platform.release()} {platform.machine()}")
    if sys.platform == "win32":
        from cudadoctor.discover.host.windows_devices import graphics_cards

        return replace(host, cards=tuple(graphics_cards()))
    if host.system != "Linux":
        return host
    kernel = sysroot.text("/proc/sys/kernel/osrelease") or platform.release()
    l4t = re.search(r"R(\d+) .*REVISION: ([\d.]+)", sysroot.text("/etc/nv_tegra_release"))
    devices = _pci_devices()
    host = replace(
        host,
        libc=platform.libc_ver()[1] or None,
        kernel=kernel,
        kernel_module=_module_version(),
        modules=_loaded_modules(),
        cards=tuple(_cards(devices)),
        nvswitches=sum(v == "NVIDIA" and kind.startswith(_BRIDGE_CLASS) for v, kind in devices.values()),
        nodes=tuple(_nodes()),
        jetson=sysroot.exists("/etc/nv_tegra_release") or "-tegra" in kernel,
        l4t=f"{l4t[1]}.{l4t[2]}" if l4t else None,
        wsl=_is_wsl(kernel, tables.driver.wsl_folder),
        wsl_driver=sysroot.exists(f"{tables.driver.wsl_folder}/{tables.driver.library}"),
        container=_container(variables, tables.containers),
        build_step=_is_build_step(),
        cluster=_cluster(variables),
        environment_modules=_environment_modules(variables),
        rocm=find_rocm(variables, site_packages, tables.amd.libraries),
        package_manager=_package_manager(tables),
        shared_memory=limits.shared_memory(),
        address_space=limits.address_space(),
    )
    return host if host.module_loaded or not host.nvidia_cards else _with_reasons_for_no_module(host)


def gpu_count() -> int:
    """How many NVIDIA GPUs the driver may have to start, told without starting it."""
    cards = [card for card in _cards(_pci_devices()) if card.vendor == "NVIDIA"]
    return max(len(cards), len(sysroot.paths("/dev/nvidia[0-9]*")))


def _package_manager(tables: HostTables) -> str | None:
    names = (manager.name for manager in tables.system_packages.managers)
    return next((name for name in names if sysroot.exists(f"/usr/bin/{name}")), None)


def _is_wsl(kernel: str, wsl_folder: str) -> bool:
    named = "microsoft" in f"{kernel} {sysroot.text('/proc/version')}".lower()
    return named or sysroot.exists("/dev/dxg") or sysroot.exists(wsl_folder)


def _module_version() -> str | None:
    versions = f"{sysroot.text('/proc/driver/nvidia/version')} {sysroot.text('/sys/module/nvidia/version')}"
    match = re.search(r"(?<![\w.])\d{3,}\.\d+(\.\d+)?\b", versions)
    return match[0] if match else None


def _loaded_modules() -> tuple[str, ...]:
    listed = {line.partition(" ")[0] for line in sysroot.text("/proc/modules").splitlines()}
    return tuple(name for name in _MODULES if name in listed or sysroot.exists(f"/sys/module/{name}"))


def _pci_devices() -> dict[str, tuple[Vendor | None, str]]:
    return {path: _pci_identity(path) for path in sysroot.paths("/sys/bus/pci/devices/*")}


def _pci_identity(device: str) -> tuple[Vendor | None, str]:
    vendor = _VENDORS.get(sysroot.text(f"{device}/vendor"))
    return vendor, sysroot.text(f"{device}/class") if vendor else ""


def _cards(devices: Mapping[str, tuple[Vendor | None, str]]) -> Iterator[Card]:
    for path, (vendor, kind) in devices.items():
        if vendor and kind.startswith(_GPU_CLASSES):
            link = sysroot.located(f"{path}/driver")
            driver = os.path.basename(os.readlink(link)) if os.path.islink(link) else None
            yield Card(vendor, os.path.basename(path), driver)


def _nodes() -> Iterator[Node]:
    for pattern in _NODES:
        for path in sysroot.paths(f"/dev/{pattern}"):
            with contextlib.suppress(OSError):
                status = os.stat(sysroot.located(path))
                # access() obeys the device cgroup too. Opening the node would wake the GPU.
                usable = os.access(sysroot.located(path), os.R_OK | os.W_OK)
                yield Node(path, usable, stat.filemode(status.st_mode), _group_name(status.st_gid))


def _group_name(number: int) -> str:
    if sys.platform != "win32":
        import grp

        with contextlib.suppress(KeyError):
            return grp.getgrgid(number).gr_name
    return str(number)  # a container has no name for its host's groups


def _with_reasons_for_no_module(host: Host) -> Host:
    built = re.compile(r"/nvidia(-current)?(-open)?\.ko[.\w]*:")
    kernels = [
        path for path in sysroot.paths("/lib/modules/*/modules.dep") if built.search(sysroot.text(path))
    ]
    return replace(
        host,
        module_kernels=tuple(path.split("/")[-2] for path in kernels),
        # Four bytes of attributes, then the value.
        secure_boot="on" if sysroot.text(_SECURE_BOOT).endswith("\x01") else None,
    )


def _container(variables: Mapping[str, str], runtimes: Sequence[ContainerRuntime]) -> Runtime | None:
    if sysroot.text("/run/systemd/container") == "wsl" and not sysroot.exists("/.dockerenv"):
        return None  # systemd counts WSL as a container
    for runtime in runtimes:
        if any(map(variables.get, runtime.variables)) or any(map(sysroot.exists, runtime.files)):
            return runtime.name
        if runtime.kernel and re.search(runtime.kernel, sysroot.text("/proc/version")):
            return runtime.name
    return None


def _is_build_step() -> bool:
    return bool(_BUILD_MOUNTS.search(sysroot.text("/proc/self/mountinfo")))


def _cluster(variables: Mapping[str, str]) -> Cluster | None:
    if job := variables.get("SLURM_JOB_ID"):
        return Cluster(job, job_has_gpus=any(map(variables.get, _JOB_GPUS)))
    return Cluster() if shutil.which("sbatch", path=variables.get("PATH", "")) else None


def _environment_modules(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(filter(_CUDA_MODULE.search, variables.get("LOADEDMODULES", "").split(":")))
