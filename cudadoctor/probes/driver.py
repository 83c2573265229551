"""The first driver query. It uses ctypes: cuda-bindings hides a stub's error 34 and refuses 11.x drivers.

Each call is a step of its own, so that a hang or a crash names the call and the GPU that it struck.
"""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cudadoctor.probes.runner import Channel

PCI_BUS, PCI_DEVICE, PCI_DOMAIN, CAPABILITY_MAJOR, CAPABILITY_MINOR = 33, 34, 50, 75, 76
NO_DEVICE = 100


class Cuda:
    def __init__(self, library: str, channel: Channel) -> None:
        with channel.step("loading the driver"):
            self.library = ctypes.CDLL(library)
        channel.say(loaded=True)
        self.channel = channel

    def call(self, name: str, *arguments: object, gpu: int | None = None) -> int | None:
        """None where the driver lacks the call, as old ones do. That must cost one fact only."""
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
    with channel.step("cuInit"):
        code = cuda.library.cuInit(0)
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
        gpus.append(gpu)
        channel.say(gpus=gpus)  # at once, since opening it may hang
        gpu.update(open_context(cuda, device, index))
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
    }
    return device, gpu


def open_context(cuda: Cuda, device: c_int, index: int) -> dict[str, object]:
    """A GPU that is listed may still be taken, full or broken. Only a context shows that."""
    code = cuda.call("cuDevicePrimaryCtxRetain", byref(c_void_p()), device, gpu=index)
    if code:
        name = cuda.error_name(code)
        return {
            "error": code,
            "fault": f"no context: cuDevicePrimaryCtxRetain gave error {code}" + f", {name}" * bool(name),
        }
    if code == 0:
        cuda.call("cuDevicePrimaryCtxRelease_v2", device, gpu=index)
    return {}
