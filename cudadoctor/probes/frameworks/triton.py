"""Triton: compile a kernel, and launch it where there is a GPU and a torch to hold its memory."""

from __future__ import annotations

import contextlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel

tl: Any = None  # Triton reads a kernel's names from its module


def add_one(x):  # type: ignore[no-untyped-def]  # Triton gives annotations a meaning of its own
    tl.store(x, tl.load(x) + 1)


def probe(request: dict[str, Any], channel: Channel) -> None:
    global tl
    with channel.step("import triton"):
        import triton
        import triton.language as tl
    if request["gpu"] and importlib.util.find_spec("torch"):
        with channel.step("a kernel", on_gpu=True):
            import torch

            number = torch.ones(1, device="cuda")
            triton.jit(add_one)[(1,)](number)
            channel.expect(number.item() == 2)
    elif not triton.__version__.startswith("2."):
        if request["has_driver"]:
            with channel.step("building its launcher"):
                from triton.backends.nvidia.driver import CudaUtils

                # It was built by then, and this may not be the target's driver.
                with contextlib.suppress(ImportError):
                    CudaUtils()
        with channel.step("compiling a kernel"):
            from triton.backends.compiler import GPUTarget

            signature = {0 if triton.__version__.startswith(("3.0", "3.1.")) else "x": "*fp32"}
            source = triton.compiler.ASTSource(triton.jit(add_one), signature)
            for architecture in request["architectures"]:
                triton.compile(source, target=GPUTarget("cuda", architecture, 32))
