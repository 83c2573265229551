"""What the driver that loads says, and what its management library adds."""

from __future__ import annotations

from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.host.driver_files import with_libraries
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.probing import Answer, Prober
from cudadoctor.discover.replies import DriverReply, NvmlReply
from cudadoctor.model.facts.driver import STUB, Driver, DriverLibrary, Gpu, Nvml
from cudadoctor.model.facts.visible_devices import Devices, parse_visible_devices
from cudadoctor.model.tables.hosts import DriverTable

SECONDS = 15  # without persistence mode, a node with eight GPUs needs several to start
_THREADS = 8


def query_driver(patient: Patient, table: DriverTable, loader: Loader, prober: Prober) -> Driver:
    driver = with_libraries(Driver(), table, loader)
    # Threads of its own, because work in the examination's pool may be waiting for this answer.
    with ThreadPoolExecutor(_THREADS) as pool:
        managing = pool.submit(_query_nvml, patient, table, loader, prober)
        if driver.library:
            driver = _started(driver, driver.library, patient, prober, pool)
        nvml = managing.result()

    version = driver.library.copy.version if driver.library else None
    if nvml and not version:
        version = nvml.version
    mask = patient.variables.get("CUDA_VISIBLE_DEVICES")
    visible = None if mask is None else parse_visible_devices(mask, _devices(nvml))
    return replace(driver, nvml=nvml, version=version or None, mask=visible)


def _started(
    driver: Driver, library: DriverLibrary, patient: Patient, prober: Prober, pool: Executor
) -> Driver:
    python, variables = patient.environment.python, patient.variables
    ask = partial(prober.ask, "driver", DriverReply, python, variables, SECONDS, library=library.name)
    answer = ask()
    reply = answer.reply

    def describe_gpu(index: int) -> Gpu:
        # After a hang or a crash, each GPU that is left gets its own process: one must not hide another.
        is_settled = reply.count == 1 or index in reply.done
        return _gpu(index, answer if is_settled else ask(gpus=[index]))

    return replace(
        driver,
        library=replace(library, kind="stub") if reply.code == STUB else library,
        cuda=reply.cuda,
        gpus=tuple(pool.map(describe_gpu, range(reply.count))) if reply.code == 0 else (),
        started=reply.code == 0,
        init_error=reply.code or None,
        init_error_name=reply.code_name,
        failure=answer.failure if reply.code is None else None,
        load_failed=not reply.loaded,
    )


def _gpu(index: int, answer: Answer[DriverReply]) -> Gpu:
    described = {gpu.index: gpu for gpu in answer.reply.gpus}
    gpu = described.get(index) or Gpu(index, "GPU")
    if index in answer.reply.done:
        return gpu
    return replace(gpu, fault=answer.failure or f"cuInit gave error {answer.reply.code}")


def _query_nvml(patient: Patient, table: DriverTable, loader: Loader, prober: Prober) -> Nvml | None:
    if not loader.find(table.management_library):
        return None
    answer = prober.ask("nvml", NvmlReply, None, patient.variables, SECONDS)
    return Nvml(answer.reply.error, answer.failure, answer.reply.version, answer.reply.gpus)


def _devices(nvml: Nvml | None) -> Devices:
    if not (nvml and nvml.gpus):
        return Devices()
    uuids: list[str | None] = []
    total = 0
    for gpu in nvml.gpus:
        uuids += [gpu.uuid, *(gpu.mig or ())]
        total += len(gpu.mig or ()) or 1  # an index can stand for a MIG instance too
    known = [uuid for uuid in uuids if uuid]
    return Devices(total, known if len(known) == len(uuids) else None)
