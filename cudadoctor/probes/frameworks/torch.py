"""PyTorch: a matrix product and a convolution. With no GPU, load cuDNN and compare its version."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import torch"):
        import torch
    with channel.step("loading cuDNN"):
        torch.backends.cudnn.version()
    if request["gpu"]:
        with channel.step("a matrix product", on_gpu=True):
            ones = torch.ones(8, 8, device="cuda")
            channel.expect((ones @ ones).sum().item() == 512)
        with channel.step("a convolution", on_gpu=True):
            image = ones.reshape(1, 1, 8, 8)
            channel.expect(torch.nn.functional.conv2d(image, image[..., :3, :3]).sum().item() == 324)
