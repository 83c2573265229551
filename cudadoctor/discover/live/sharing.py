"""How the live tests share the GPUs with each other, and with whatever else runs on the machine."""

from __future__ import annotations

import contextlib
import threading

from msgspec.structs import replace

from cudadoctor.model.facts.driver import TEST_MIB, Driver, Gpu


class SharedGpus:
    def __init__(self, driver: Driver) -> None:
        gpu, entry = _chosen_gpu(driver)
        # JAX and TensorFlow open every GPU that they see, so the packages' tests are shown one.
        self.mask = {"CUDA_VISIBLE_DEVICES": entry} if entry is not None else {}
        # The packages' tests use the first GPU of this list.
        self.driver = replace(driver, gpus=tuple(sorted(driver.gpus, key=lambda other: other is not gpu)))
        at_once = _tests_at_once(driver)
        # Held for as long as a process that may open a GPU runs.
        self.turn: contextlib.AbstractContextManager[object] = (
            threading.Semaphore(at_once) if at_once else contextlib.nullcontext()
        )


def _chosen_gpu(driver: Driver) -> tuple[Gpu | None, str | None]:
    """The first GPU that opens, and its entry for CUDA_VISIBLE_DEVICES, where one must and can be chosen."""
    if driver.started and not driver.usable:
        return None, ""  # some imports open a GPU of their own accord
    if not (driver.started and driver.count > 1):
        return None, None
    gpu = driver.usable[0]
    entries = driver.mask.visible if driver.mask else tuple(map(str, range(driver.count)))
    listed = driver.nvml.gpus if driver.nvml else ()
    # Beside MIG or a lost GPU, it is not known which GPU an index stands for.
    has_gaps = any(row.mig is not None or row.error for row in listed)
    entry = entries[gpu.index] if len(entries) == driver.count else None
    if entry is None or (has_gaps and not entry.startswith(("GPU-", "MIG-"))):
        entry = next((row.uuid for row in listed if row.uuid and row.uuid == gpu.uuid), None)
    return (gpu, entry) if entry else (None, None)


def _tests_at_once(driver: Driver) -> int | None:
    """How many tests fit in half of the free memory: at least one, and None for any number."""
    if not driver.started:
        return None
    if any(gpu.compute_mode == "exclusive" for gpu in driver.usable):
        return 1
    sizes = [size for gpu in driver.usable if (size := gpu.free_mib or gpu.memory_mib)]
    return max(1, min(sizes) // 2 // TEST_MIB) if sizes else None
