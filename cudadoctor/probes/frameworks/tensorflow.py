"""TensorFlow: a convolution and a compiled sine, with no silent fall to the CPU."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    with channel.step("import tensorflow"):
        import tensorflow as tf
    if not request["gpu"]:
        return
    with channel.step("listing the GPUs", on_gpu=True):
        channel.expect(tf.config.list_physical_devices("GPU"), "TensorFlow sees no GPU")
    tf.config.set_soft_device_placement(False)
    with channel.step("a convolution", on_gpu=True), tf.device("/GPU:0"):
        result = tf.nn.conv2d(tf.ones((1, 8, 8, 1)), tf.ones((3, 3, 1, 1)), 1, "VALID")
        channel.expect("GPU" in result.device, "it ran on the CPU")
        channel.expect(abs(float(tf.reduce_sum(result)) - 324) < 0.5)  # cuDNN's FFT and Winograd round
    with channel.step("a kernel that calls libdevice", on_gpu=True), tf.device("/GPU:0"):
        channel.expect(abs(float(tf.function(tf.sin, jit_compile=True)(tf.zeros(())))) < 1e-3)
