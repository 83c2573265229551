"""The values of the names that need rules/cuda/hosts.yaml as well as the facts."""

from __future__ import annotations

import re

from cudadoctor.model.facts.driver import Driver, Nvml
from cudadoctor.model.facts.host import Host
from cudadoctor.model.facts.rocm import Rocm
from cudadoctor.model.tables.cuda import CudaTables


def nvml_label(nvml: Nvml, tables: CudaTables) -> str:
    if not nvml.works:
        return nvml.failure or tables.host.nvml.describe(nvml.error)
    return f"sees {nvml.count or 'no'} GPU{'s' * (nvml.count > 1)}"


def lost_gpus(nvml: Nvml, tables: CudaTables) -> tuple[str, ...]:
    codes = tables.host.nvml
    if nvml.error in codes.lost:
        return (codes.describe(nvml.error),)
    return tuple(
        f"{gpu.title}, {codes.describe(gpu.error)}" for gpu in nvml.gpus if gpu.error in codes.lost_device
    )


def is_data_centre(driver: Driver, tables: CudaTables) -> bool:
    return tables.host.are_data_centre(driver.gpus)


def needs_subnet_manager(nvml: Nvml, tables: CudaTables) -> bool:
    return any(re.search(tables.host.subnet_manager_gpus, gpu.name) for gpu in nvml.gpus)


def gpu_option(host: Host, tables: CudaTables) -> str | None:
    for runtime in tables.host.containers:
        if runtime.name == host.container:
            return (
                runtime.jetson_gpu_option if host.jetson and runtime.jetson_gpu_option else runtime.gpu_option
            )
    return None


def override_generation(rocm: Rocm, tables: CudaTables) -> str | None:
    return tables.host.amd.generation_of(rocm.override)


def generations(rocm: Rocm, tables: CudaTables) -> tuple[str, ...]:
    return tuple(filter(None, map(tables.host.amd.generation_of, rocm.targets)))
