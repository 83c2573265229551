"""Ask the management library, which sees every GPU whatever CUDA_VISIBLE_DEVICES says."""

from __future__ import annotations

import pynvml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cudadoctor.probes.runner import Channel

COMPUTE_MODES = {2: "prohibited", 3: "exclusive"}


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("nvmlInit"):
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError as error:
            channel.say(error=error.value)
            return
    with channel.step("listing the GPUs"):
        channel.say(version=ask(pynvml.nvmlSystemGetDriverVersion))
        channel.say(gpus=[describe(index) for index in range(ask(pynvml.nvmlDeviceGetCount) or 0)])


def ask(function: Any, *arguments: object) -> Any:
    """The call's result, or None. Old drivers lack calls, and some of WSL2's give bytes that are no text.

    Either must cost one fact only.
    """
    try:
        return function(*arguments)
    except (pynvml.NVMLError, UnicodeDecodeError):
        return None


def describe(index: int) -> dict[str, object]:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    except pynvml.NVMLError as error:
        return {"index": index, "name": "GPU", "error": error.value}
    capability = ask(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
    memory, persistence = (
        ask(call, handle) for call in (pynvml.nvmlDeviceGetMemoryInfo, pynvml.nvmlDeviceGetPersistenceMode)
    )
    return {
        "index": index,
        "name": ask(pynvml.nvmlDeviceGetName, handle) or "GPU",
        "capability": capability and "{}.{}".format(*capability),
        "uuid": ask(pynvml.nvmlDeviceGetUUID, handle),
        "compute_mode": COMPUTE_MODES.get(ask(pynvml.nvmlDeviceGetComputeMode, handle)),
        "memory_mib": memory.total >> 20 if memory else None,
        "free_mib": memory.free >> 20 if memory else None,
        "persistent": None if persistence is None else bool(persistence),
        "mig": mig_instances(handle),
    }


def mig_instances(handle: object) -> list[str] | None:
    """The MIG instances that this process may use. NVML does not tell a withheld one from an absent one."""
    current, _pending = ask(pynvml.nvmlDeviceGetMigMode, handle) or (0, 0)
    slots = ask(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) if current else None
    if slots is None:
        return None
    instances = (ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in range(slots))
    return [ask(pynvml.nvmlDeviceGetUUID, instance) or "MIG-" for instance in instances if instance]
