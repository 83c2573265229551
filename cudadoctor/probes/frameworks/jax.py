"""JAX: a matrix product and a sine on the GPU. JAX itself only logs a failure, and goes on with the CPU."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    with channel.step("import jax"):
        import jax
    if os.environ.get("XLA_FLAGS") and (client := sys.modules.get("jaxlib.xla_client")):
        # XLA ends the process at a flag that it does not know. Its options read them, and need no device.
        with channel.step("reading XLA_FLAGS"):
            getattr(client, "CompileOptions", object)()
    if not request["gpu"]:
        channel.skip("starting its CUDA plug-in", "that starts the driver")
    elif os.environ.get("JAX_PLATFORMS", "").strip() == "cpu":
        channel.skip("a matrix product", "JAX_PLATFORMS chooses the CPU")
    else:
        with channel.step("a matrix product", on_gpu=True):
            ones = jax.device_put(jax.numpy.ones((8, 8)), jax.devices("cuda")[0])
            result = jax.numpy.sin(ones @ ones - 8)
            channel.expect(all(device.platform != "cpu" for device in result.devices()), "it ran on the CPU")
            channel.expect(float(abs(result).sum()) < 1e-3)
