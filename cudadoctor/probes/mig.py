"""Ask the management library for the memory of MIG instances. Their parent gives at most a sum."""

from __future__ import annotations

import contextlib

import pynvml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    instances = []
    with channel.step("listing the MIG instances"):
        pynvml.nvmlInit()
        for index in request["parents"]:
            parent = pynvml.nvmlDeviceGetHandleByIndex(index)
            for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(parent)):
                with contextlib.suppress(pynvml.NVMLError):
                    instance = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(parent, slot)
                    memory = pynvml.nvmlDeviceGetMemoryInfo(instance)
                    sizes = {"memory_mib": memory.total >> 20, "free_mib": memory.free >> 20}
                    uuid = pynvml.nvmlDeviceGetUUID(instance)
                    instances.append({"index": index, "name": "MIG", "uuid": uuid, **sizes})
        channel.say(gpus=instances)
