"""PyTorch: a matrix product and a convolution. With no GPU, load cuDNN and compare its version."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    from cudadoctor.probes.runner import Channel

OUT_OF_MEMORY = 2
ROOM = 256 << 20  # with fewer bytes free, cuBLAS and cuDNN may not start


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step("import torch"):
        import torch
    with channel.step("loading cuDNN"):
        torch.backends.cudnn.version()
    if request["gpu"]:
        with channel.step("a matrix product", on_gpu=True), telling_a_full_gpu(torch):
            ones = torch.ones(8, 8, device="cuda")
            channel.expect((ones @ ones).sum().item() == 512)
        with channel.step("a convolution", on_gpu=True), telling_a_full_gpu(torch):
            image = ones.reshape(1, 1, 8, 8)
            total = torch.nn.functional.conv2d(image, image[..., :3, :3]).sum().item()
            channel.expect(abs(total - 324) < 0.5)  # cuDNN's FFT and Winograd round


@contextlib.contextmanager
def telling_a_full_gpu(torch: Any) -> Iterator[None]:
    """Give CUDA's code for a lack of memory to an error of a library that had no room to start."""
    try:
        yield
    except RuntimeError as error:
        with contextlib.suppress(Exception):
            did_not_start = re.search("_STATUS_(NOT_INITIALIZED|INTERNAL_ERROR)", str(error))
            if did_not_start and torch.cuda.mem_get_info()[0] < ROOM:
                vars(error)["code"] = OUT_OF_MEMORY
        raise
