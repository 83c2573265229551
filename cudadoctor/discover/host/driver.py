"""What the driver that loads says, and what its management library adds."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec.structs import replace

from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.host.driver_files import with_libraries
from cudadoctor.discover.host.forward_compatibility import with_compat_libraries, with_forward_compatibility
from cudadoctor.discover.host.machine import gpu_count
from cudadoctor.discover.loader.base import Loader
from cudadoctor.discover.probing import Answer, Prober
from cudadoctor.discover.replies import DriverReply, NvmlReply
from cudadoctor.model.facts.driver import STUB, Driver, DriverLibrary, Gpu, Nvml
from cudadoctor.model.facts.visible_devices import Devices, VisibleDevices, parse_visible_devices
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.hosts import DriverTable

_SECONDS = 15
_USUAL_MOST_GPUS = 8  # for the time limit, while nothing tells how many there are
_THREADS = 8


def target_driver(target: Driver, tables: CudaTables, loader: Loader) -> Driver:
    """The declared driver of --build, with the libraries that lie here. Nothing is started."""
    table = tables.host.driver
    driver = with_compat_libraries(with_libraries(target, table, loader), table, loader)
    return with_forward_compatibility(driver, tables)


def query_driver(patient: Patient, table: DriverTable, loader: Loader, prober: Prober) -> Driver:
    driver = with_compat_libraries(with_libraries(Driver(), table, loader), table, loader)
    has_nvml = loader.find(table.management_library)
    if not (driver.library or has_nvml):
        return replace(driver, mask=_mask(patient, None))
    count = gpu_count()
    prober.allow_for_gpus(count or _USUAL_MOST_GPUS)
    # NVML comes first, since it tells with no context which GPUs have no room for one.
    nvml = _query_nvml(patient, prober) if has_nvml else None
    count = max(count, nvml.count if nvml else 0)
    prober.allow_for_gpus(count or _USUAL_MOST_GPUS)
    if driver.library:
        driver = _started(replace(driver, nvml=nvml), driver.library, patient, prober)
    prober.allow_for_gpus(max(count, driver.count))

    version = driver.library.copy.version if driver.library else None
    if nvml and not version:
        version = nvml.version
    return replace(driver, nvml=nvml, version=version or None, mask=_mask(patient, nvml))


def _started(driver: Driver, library: DriverLibrary, patient: Patient, prober: Prober) -> Driver:
    listed = [gpu for gpu in driver.nvml.gpus if gpu.uuid] if driver.nvml else []
    ask = partial(
        prober.ask,
        "driver",
        DriverReply,
        patient.environment.python,
        patient.variables,
        _SECONDS,
        library=library.name,
        free_mib={gpu.uuid: gpu.free_mib for gpu in listed},
        crowded=[gpu.uuid for gpu in listed if gpu.crowded],
    )
    answer = ask()
    reply = answer.reply

    def describe_gpu(index: int) -> Gpu:
        # After a hang or a crash, each GPU that is left gets its own process: one must not hide another.
        is_settled = reply.count == 1 or index in reply.done
        return _gpu(index, answer if is_settled else ask(gpus=[index]))

    # Threads of its own, because work in the examination's pool may be waiting for this answer.
    with ThreadPoolExecutor(_THREADS) as pool:
        gpus = tuple(pool.map(describe_gpu, range(reply.count))) if reply.code == 0 else ()
    if driver.nvml and driver.nvml.prohibited:
        gpus = tuple(replace(gpu, compute_mode="prohibited") for gpu in gpus)
    return replace(
        driver,
        library=replace(library, kind="stub") if reply.code == STUB else library,
        cuda=reply.cuda,
        gpus=gpus,
        start_seconds=reply.start_seconds,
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


def _query_nvml(patient: Patient, prober: Prober) -> Nvml:
    answer = prober.ask("nvml", NvmlReply, None, patient.variables, _SECONDS)
    return Nvml(answer.reply.error, answer.failure, answer.reply.version, answer.reply.gpus)


def _mask(patient: Patient, nvml: Nvml | None) -> VisibleDevices | None:
    text = patient.variables.get("CUDA_VISIBLE_DEVICES")
    return None if text is None else parse_visible_devices(text, _devices(nvml))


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
