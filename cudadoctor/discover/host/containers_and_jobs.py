"""What stands between this process and the machine: a container, a scheduler, environment modules."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping

from cudadoctor.discover import sysroot
from cudadoctor.model.facts.host import Cluster, Runtime

# Nothing marks a build step. These mounts are the best hint that BuildKit and buildah give.
_BUILD_MOUNTS = re.compile(r"/buildkit/executor/|/volumes/buildx_buildkit_|/buildah\d+/")
# The innermost first: a pod or an Apptainer image made from a Docker image may hold Docker's mark as well.
_RUNTIMES: dict[Runtime, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "Apptainer": (("APPTAINER_NAME", "SINGULARITY_NAME"), ("/.singularity.d",)),
    "Kubernetes": (("KUBERNETES_SERVICE_HOST",), ("/var/run/secrets/kubernetes.io",)),
    "Podman": ((), ("/run/.containerenv",)),
    "Docker": ((), ("/.dockerenv",)),
    "container": (("container",), ("/run/systemd/container",)),
}
_JOB_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
_CUDA_MODULE = re.compile(r"cuda|cudnn|nccl|nvhpc", re.I)


def container(variables: Mapping[str, str]) -> Runtime | None:
    if sysroot.text("/run/systemd/container") == "wsl" and not sysroot.exists("/.dockerenv"):
        return None  # systemd counts WSL as a container
    for runtime, (names, files) in _RUNTIMES.items():
        if any(map(variables.get, names)) or any(map(sysroot.exists, files)):
            return runtime
    return None


def is_build_step() -> bool:
    return bool(_BUILD_MOUNTS.search(sysroot.text("/proc/self/mountinfo")))


def cluster(variables: Mapping[str, str]) -> Cluster | None:
    if job := variables.get("SLURM_JOB_ID"):
        return Cluster(job, job_has_gpus=any(map(variables.get, _JOB_GPUS)))
    return Cluster() if shutil.which("sbatch", path=variables.get("PATH", "")) else None


def environment_modules(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(filter(_CUDA_MODULE.search, variables.get("LOADEDMODULES", "").split(":")))
