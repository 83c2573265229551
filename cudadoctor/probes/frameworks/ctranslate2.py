"""CTranslate2: a one-layer encoder, made on the spot, since only a model makes it open cuBLAS."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel

WIDTH = 8


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import ctranslate2"):
        import ctranslate2
    if not hasattr(ctranslate2, "Encoder"):
        channel.skip("a small model", "this release is older than 3.16")
        return
    device = "cuda" if request["gpu"] else "cpu"
    name = f"a small model on the {'GPU' if request['gpu'] else 'CPU'}"
    with channel.step(name, on_gpu=request["gpu"]), tempfile.TemporaryDirectory() as folder:
        save_encoder(folder)
        output = ctranslate2.Encoder(folder, device=device).forward_batch([["a"]]).last_hidden_state
        channel.expect(output.device == device, f"it ran on the {output.device}")
        channel.expect(list(output.shape) == [1, 1, WIDTH])


def save_encoder(folder: str) -> None:
    import numpy
    from ctranslate2 import specs

    def ones(*shape: int) -> Any:
        return numpy.ones(shape, numpy.float32)

    encoder = specs.TransformerEncoderSpec(num_layers=1, num_heads=1)
    attention, feed_forward = encoder.layer[0].self_attention, encoder.layer[0].ffn
    encoder.embeddings[0].weight = ones(2, WIDTH)
    attention.linear[0].weight = ones(3 * WIDTH, WIDTH)
    for linear in (attention.linear[1], feed_forward.linear_0, feed_forward.linear_1):
        linear.weight = ones(WIDTH, WIDTH)
    for norm in (encoder.layer_norm, attention.layer_norm, feed_forward.layer_norm):
        norm.gamma, norm.beta = ones(WIDTH), ones(WIDTH)
    model = specs.TransformerEncoderModelSpec(encoder)
    model.register_vocabulary(["<unk>", "a"])
    model.validate()
    model.optimize()
    model.save(folder)
