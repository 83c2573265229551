"""What the driver that loads says, and what its management library adds."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial

import msgspec
from msgspec.structs import replace

from cudadoctor.discover.environment.locate import Patient
from cudadoctor.discover.host.driver_files import with_libraries
from cudadoctor.discover.loader.glibc import GlibcLoader
from cudadoctor.discover.probing import Answer, Prober
from cudadoctor.model.facts.driver import STUB, Driver, Gpu, Nvml
from cudadoctor.model.facts.visible_devices import Devices, parse_visible_devices

__all__ = ["query_driver", "with_libraries"]

SECONDS = 15  # without persistence mode, a node with eight GPUs needs several to start


def query_driver(patient: Patient, loader: GlibcLoader, prober: Prober, pool: Executor) -> Driver:
    driver = with_libraries(Driver(), loader)
    managing = pool.submit(_query_nvml, patient, loader, prober)
    if driver.library:
        python = patient.environment.python
        ask = partial(prober.ask, "driver", python, patient.variables, SECONDS, library=driver.library.name)
        driver = _with_answer(driver, ask, pool)
    nvml, mask = managing.result(), patient.variables.get("CUDA_VISIBLE_DEVICES")
    version = (driver.library and driver.library.copy.version) or (nvml and nvml.version)
    return replace(
        driver,
        nvml=nvml,
        version=version or None,
        mask=None if mask is None else parse_visible_devices(mask, _devices(nvml)),
    )


def _with_answer(driver: Driver, ask: Callable[..., Answer], pool: Executor) -> Driver:
    answer = ask()
    code, count = answer.facts.get("code"), answer.facts.get("count", 0)

    def judge(index: int) -> Gpu:
        # After a hang or a crash, each GPU that is left gets its own process: one must not hide another.
        alone = count == 1 or f"done{index}" in answer.facts
        return _gpu(index, answer if alone else ask(gpus=[index]))

    if code == STUB and driver.library:
        driver = replace(driver, library=replace(driver.library, kind="stub"))
    return replace(
        driver,
        cuda=answer.facts.get("cuda"),
        gpus=tuple(pool.map(judge, range(count))) if code == 0 else (),
        started=code == 0,
        init_error=code or None,
        init_error_name=answer.facts.get("code_name"),
        failure=answer.failure if code is None else None,
    )


def _gpu(index: int, answer: Answer) -> Gpu:
    gpu = msgspec.convert(answer.facts.get(f"gpu{index}", {"index": index, "name": "GPU"}), Gpu)
    if f"done{index}" in answer.facts:
        return gpu
    return replace(gpu, fault=answer.failure or f"cuInit gave error {answer.facts.get('code')}")


def _query_nvml(patient: Patient, loader: GlibcLoader, prober: Prober) -> Nvml | None:
    if not loader.find(loader.management_library):
        return None
    answer = prober.ask("nvml", None, patient.variables, SECONDS)
    return replace(msgspec.convert(answer.facts, Nvml), failure=answer.failure)


def _devices(nvml: Nvml | None) -> Devices:
    if not (nvml and nvml.gpus):
        return Devices()
    uuids = [uuid for gpu in nvml.gpus for uuid in (gpu.uuid, *(gpu.mig or ()))]
    known = [uuid for uuid in uuids if uuid]
    # An index can stand for a MIG instance too.
    total = sum(len(gpu.mig or ()) or 1 for gpu in nvml.gpus)
    return Devices(total, known if len(known) == len(uuids) else None)
