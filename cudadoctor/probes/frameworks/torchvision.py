"""torchvision: one of its own operators, on the GPU where there is one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import torchvision"):
        import torch
        import torchvision
    with channel.step("non-maximum suppression", on_gpu=request["gpu"]):
        boxes = torch.tensor([[0.0, 0.0, 2.0, 2.0]] * 2, device="cuda" if request["gpu"] else "cpu")
        channel.expect(len(torchvision.ops.nms(boxes, boxes[:, 2], 0.5)) == 1)
