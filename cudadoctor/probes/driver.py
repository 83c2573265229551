"""The first driver query. It uses ctypes: cuda-bindings hides a stub's error 34 and refuses 11.x drivers.

Each call is a step of its own, so that a hang or a crash names the call and the GPU that it struck.
"""

from __future__ import annotations

import ctypes
import time
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cudadoctor.probes.runner import Channel

PCI_BUS, PCI_DEVICE, PCI_DOMAIN, CAPABILITY_MAJOR, CAPABILITY_MINOR = 33, 34, 50, 75, 76
COMPUTE_MODE, COMPUTE_MODES = 20, {"2": "prohibited", "3": "exclusive"}
INTEGRATED = 18
OUT_OF_MEMORY, NO_DEVICE = 2, 100


class Cuda:
    def __init__(self, library: str, channel: Channel) -> None:
        with channel.step("loading the driver"):
            self.library = ctypes.CDLL(library)
        channel.say(loaded=True)
        self.channel = channel

    def call(self, name: str, *arguments: object, gpu: int | None = None) -> int | None:
        """The call's result. None where the driver lacks it, as old ones do: that costs one fact only."""
        if not hasattr(self.library, name):
            return None
        with self.channel.step(name.partition("_v2")[0], gpu):
            return int(getattr(self.library, name)(*arguments))

    def error_name(self, code: int) -> str | None:
        name = c_char_p()
        self.call("cuGetErrorName", code, byref(name))
        return name.value.decode(errors="replace") if name.value else None


def probe(request: dict[str, Any], channel: Channel) -> None:
    cuda, version, count = Cuda(request["library"], channel), c_int(), c_int()
    if cuda.call("cuDriverGetVersion", byref(version)) == 0 and version.value:
        channel.say(cuda=f"{version.value // 1000}.{version.value % 1000 // 10}")
    before = time.monotonic()
    with channel.step("cuInit"):
        code = cuda.library.cuInit(0)
    channel.say(start_seconds=int(time.monotonic() - before))
    counted = cuda.call("cuDeviceGetCount", byref(count)) if code == 0 else None
    if counted:
        code = counted
    elif counted == 0 and count.value == 0:
        code = NO_DEVICE  # as the CUDA runtime reports it
    channel.say(code=code, count=count.value)
    if code:
        channel.say(code_name=cuda.error_name(code))
        return
    gpus, done = [], []
    for index in request.get("gpus") or range(count.value):
        device, gpu = describe(cuda, index)
        gpu["free_mib"] = request["free_mib"].get(gpu["uuid"])
        shares_memory = gpu["free_mib"] is None and is_integrated(cuda, device, index)
        if shares_memory:
            gpu["free_mib"] = request["host_free_mib"]
        gpus.append(gpu)
        channel.say(gpus=gpus)  # at once, since opening it may hang
        if gpu["uuid"] in request["crowded"] or (shares_memory and request["is_host_crowded"]):
            gpu.update(error=OUT_OF_MEMORY, fault=f"{gpu['free_mib']} MiB free, so it was left alone")
        else:
            # The driver counts the page cache as taken, so its figure and the host's cannot be compared.
            gpu.update(open_context(cuda, device, index, None if shares_memory else gpu["free_mib"]))
        done.append(index)
        channel.say(gpus=gpus, done=done)


def describe(cuda: Cuda, index: int) -> tuple[c_int, dict[str, Any]]:
    device, name, memory = c_int(index), ctypes.create_string_buffer(256), c_size_t()

    def attributes(template: str, *numbers: int) -> str | None:
        values = [c_int() for _ in numbers]
        codes = [
            cuda.call("cuDeviceGetAttribute", byref(v), n, device, gpu=index) for v, n in zip(values, numbers)
        ]
        return template.format(*(value.value for value in values)) if set(codes) == {0} else None

    cuda.call("cuDeviceGet", byref(device), index, gpu=index)
    cuda.call("cuDeviceGetName", name, len(name), device, gpu=index)
    cuda.call("cuDeviceTotalMem_v2", byref(memory), device, gpu=index)
    gpu = {
        "index": index,
        "name": name.value.decode(errors="replace") or "GPU",
        "capability": attributes("{}.{}", CAPABILITY_MAJOR, CAPABILITY_MINOR),
        "memory_mib": memory.value >> 20 or None,
        "pci_id": attributes("{:04x}:{:02x}:{:02x}.0", PCI_DOMAIN, PCI_BUS, PCI_DEVICE),
        "compute_mode": COMPUTE_MODES.get(attributes("{}", COMPUTE_MODE) or ""),
        "uuid": uuid_of(cuda, device, index),
    }
    return device, gpu


def is_integrated(cuda: Cuda, device: c_int, index: int) -> bool:
    value = c_int()
    return cuda.call("cuDeviceGetAttribute", byref(value), INTEGRATED, device, gpu=index) == 0 and bool(value)


def uuid_of(cuda: Cuda, device: c_int, index: int) -> str | None:
    """The GPU's UUID as NVML writes it, since the two libraries number the GPUs differently."""
    uuid = ctypes.create_string_buffer(16)
    if cuda.call("cuDeviceGetUuid_v2", uuid, device, gpu=index) != 0:
        return None
    digits = uuid.raw.hex()
    return "-".join(["GPU", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])


def open_context(cuda: Cuda, device: c_int, index: int, free_mib: int | None) -> dict[str, object]:
    """Open a context, and return its fault or its cost. Only that shows a taken, full or broken GPU."""
    context, left = c_void_p(), c_size_t()
    code = cuda.call("cuDevicePrimaryCtxRetain", byref(context), device, gpu=index)
    if code:
        name = cuda.error_name(code)
        return {
            "error": code,
            "fault": f"no context: cuDevicePrimaryCtxRetain gave error {code}" + f", {name}" * bool(name),
        }
    if code is None:
        return {}
    if free_mib and cuda.call("cuCtxSetCurrent", context, gpu=index) == 0:
        cuda.call("cuMemGetInfo_v2", byref(left), byref(c_size_t()), gpu=index)
    cuda.call("cuDevicePrimaryCtxRelease_v2", device, gpu=index)
    taken = free_mib - (left.value >> 20) if free_mib and left.value else 0
    return {"context_mib": taken} if taken > 0 else {}
