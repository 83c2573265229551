"""bitsandbytes: quantise on the GPU. Its import only logs a failure to load its library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:

    with channel.step("import bitsandbytes"):
        import torch
        from bitsandbytes import functional
    if not request["gpu"]:
        channel.skip("loading its CUDA library", "with no GPU it loads only its CPU library")
        return
    with channel.step("4-bit quantisation", on_gpu=True):
        ones = torch.ones(64, 64, device="cuda", dtype=torch.float16)
        result = functional.dequantize_4bit(*functional.quantize_4bit(ones))
        channel.expect(result.is_cuda, "it ran on the CPU")
        channel.expect(torch.allclose(result, ones, atol=0.01))
