"""The driver: which of its libraries the loader picks, and what that and the management library say."""

from __future__ import annotations

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
from msgspec.structs import replace

from cudadoctor.discover import sysroot
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.host.machine import gpu_count
from cudadoctor.discover.host.target import with_forward_compatibility
from cudadoctor.discover.loader.base import Loader, is_in_stubs
from cudadoctor.discover.probing import Answer, DriverReply, NvmlReply, Prober
from cudadoctor.discover.sysroot import is_under
from cudadoctor.files import names_in, read_bytes, size_of
from cudadoctor.model.facts.driver import STUB, CompatLibrary, Driver, DriverLibrary, Gpu, LibraryKind, Nvml
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.facts.visible_devices import Devices, VisibleDevices, parse_visible_devices
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.tables.hosts import DriverTable

_SECONDS = 15
_USUAL_MOST_GPUS = 8  # for the time limit, while nothing tells how many there are
_THREADS = 8
_COMPAT_NOTE, _MOST_NOTE = ".note.cuda.fwd_compatibility", 4096


def target_driver(target: Driver, patient: Patient, tables: CudaTables, loader: Loader) -> Driver:
    """The declared driver of --build, with the libraries that lie here. Nothing is started."""
    launcher = patient.environment.launcher
    # This shell's mask stays here, but a launcher's goes along to the GPU.
    if launcher and any(change.name == "CUDA_VISIBLE_DEVICES" for change in launcher.changes):
        target = replace(target, mask=_mask(patient, None))
    return with_forward_compatibility(_with_libraries(target, tables.host.driver, loader), tables)


def query_driver(patient: Patient, table: DriverTable, loader: Loader, prober: Prober) -> Driver:
    driver = _with_libraries(Driver(), table, loader)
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
    listed += _mig_instances(listed, patient, prober)
    host = _hosts_memory()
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
        host_free_mib=host.free_mib,
        is_host_crowded=host.crowded,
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
        start_timed_out=reply.code is None and answer.timed_out,
    )


def _mig_instances(listed: list[Gpu], patient: Patient, prober: Prober) -> list[Gpu]:
    """The instances, with their UUIDs as the driver's probe writes them."""
    parents = [gpu.index for gpu in listed if gpu.mig]
    if not parents:
        return []
    answer = prober.ask("mig", NvmlReply, None, patient.variables, _SECONDS, parents=parents)
    return [replace(gpu, uuid=gpu.uuid.replace("MIG-", "GPU-")) for gpu in answer.reply.gpus if gpu.uuid]


def _hosts_memory() -> Gpu:
    """The memory of an integrated GPU, such as GB10, for which NVML has no figures."""
    text = sysroot.text("/proc/meminfo")
    mib = {name: int(size) >> 10 for name, size in re.findall(r"(?m)^(Mem\w+):\s*(\d+) kB", text)}
    return Gpu(0, "the host", memory_mib=mib.get("MemTotal"), free_mib=mib.get("MemAvailable"))


def _gpu(index: int, answer: Answer[DriverReply]) -> Gpu:
    described = {gpu.index: gpu for gpu in answer.reply.gpus}
    gpu = described.get(index) or Gpu(index, "GPU")
    if index in answer.reply.done:
        return gpu
    return replace(
        gpu, fault=answer.failure or f"cuInit gave error {answer.reply.code}", timed_out=answer.timed_out
    )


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


def _with_libraries(driver: Driver, table: DriverTable, loader: Loader) -> Driver:
    library = _winner(table.library, table, loader)
    return replace(
        driver,
        library=library,
        unversioned=_winner(table.unversioned, table, loader),
        host_library=_hosts_own(library, table, loader),
        compat_libraries=_compat_libraries(library, table, loader),
        doubt=loader.doubt,
    )


def _version_in_name(path: str) -> str | None:
    """The driver's version, from a name such as libcuda.so.570.86.15, which the path may be a link to."""
    version = re.search(r"\.so\.(\d{3,}(\.\d+)+)$", os.path.realpath(path))
    return version[1] if version else None


def _winner(name: str, table: DriverTable, loader: Loader) -> DriverLibrary | None:
    path = _preloaded(name, loader) or loader.find(name)
    if path is None:
        return None
    place, library = loader.place_of(path, None), _describe_library(name, path, table, loader)
    copy = library.copy.found_in(place)
    shared = not copy.preloaded and not is_in_stubs(path) and _supplies_more(os.path.dirname(path), table)
    return replace(library, copy=replace(copy, entry_shared=shared))


def _preloaded(name: str, loader: Loader) -> str | None:
    for path in loader.at_start().loaded.values():
        binary = loader.read(path)
        if binary and binary.soname == name:
            return path
    return None


def _hosts_own(winner: DriverLibrary | None, table: DriverTable, loader: Loader) -> DriverLibrary | None:
    """A real copy that loses or is never reached, WSL's first."""
    won = os.path.realpath(winner.copy.path) if winner else None
    searched = [place.folder for place in loader.places(None)]
    for folder in (sysroot.located(table.wsl_folder), *searched, *map(sysroot.located, table.folders)):
        path = os.path.join(folder, table.library)
        if os.path.isfile(path) and os.path.realpath(path) != won:
            library = _describe_library(table.library, path, table, loader)
            if library.kind in ("real", "wsl"):
                return library
    return None


def _describe_library(name: str, path: str, table: DriverTable, loader: Loader) -> DriverLibrary:
    real = os.path.realpath(path)
    copy = LocatedFile(path, size_of(path) or 0, version=_version_in_name(path))
    wsl_root = sysroot.located(os.path.dirname(table.wsl_folder))
    from_windows = is_under(path, wsl_root) or is_under(real, wsl_root)
    return DriverLibrary(name, copy, "wsl" if from_windows else _kind(real, table, loader))


def _kind(path: str, table: DriverTable, loader: Loader) -> LibraryKind:
    binary, folder = loader.read(path), os.path.dirname(path)
    if not (binary and binary.complete):
        return "broken"
    if path.lower().endswith(".dll"):
        return "real"  # Windows has neither stubs nor compat libraries
    # The link-time stub calls nothing, so it links nothing, not even libc.
    if is_in_stubs(path) or not binary.needed:
        return "stub"
    return "compat" if re.search(table.compat.pattern, folder) else "real"


def _supplies_more(folder: str, table: DriverTable) -> bool:
    """Whether it holds more than the driver's libraries, and so must stay on the path."""
    libraries = [name for name in names_in(folder) if re.match(r"lib.*\.so", name)]
    return not all(re.match(table.neighbours, name) for name in libraries)


class _CompatNote(msgspec.Struct, rename={"cuda": "CUDA version", "branches": "driver"}):
    cuda: str | None = None
    branches: tuple[int, ...] | None = None


def _compat_libraries(
    winner: DriverLibrary | None, table: DriverTable, loader: Loader
) -> tuple[CompatLibrary, ...]:
    """The compat library that wins now, or else those that a container runtime can put first."""
    if winner and winner.kind == "compat":
        paths = [winner.copy.path]
    else:
        paths = [sysroot.located(f"{folder}/{table.library}") for folder in table.compat.folders]
    libraries = (_read_compat(path, loader) for path in paths if os.path.isfile(path))
    return tuple(filter(None, libraries))


def _read_compat(path: str, loader: Loader) -> CompatLibrary | None:
    binary = loader.read(path)
    if not (binary and binary.complete):
        return None
    offset, size = binary.sections.get(_COMPAT_NOTE, (0, 0))
    text = re.search(rb"\{.*\}", read_bytes(path, offset, min(size, _MOST_NOTE)))
    try:
        note = msgspec.json.decode(text[0], type=_CompatNote) if text else _CompatNote()
    except (msgspec.DecodeError, UnicodeDecodeError):
        note = _CompatNote()
    return CompatLibrary(path, _version_in_name(path), note.cuda, note.branches)
