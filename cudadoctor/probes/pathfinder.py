"""Ask the doctor's cuda-pathfinder what it finds, under the patient's interpreter."""

from __future__ import annotations

import os
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    # A .pth file may have imported the patient's own `cuda`. Only that package is taken from the doctor.
    for name in [name for name in sys.modules if name.partition(".")[0] == "cuda"]:
        del sys.modules[name]
    sys.modules["cuda"] = types.ModuleType("cuda")
    sys.modules["cuda"].__path__ = [request["folder"]]
    from cuda import pathfinder

    found = {}
    for component, kind, name in request["wanted"]:
        with channel.side_branch(), channel.step(component):
            found[component] = find(pathfinder, kind, name)
            channel.say(found=found)


def find(pathfinder: Any, kind: str, name: str) -> tuple[str, str | None] | None:
    """The file, and its `found_via`."""
    if kind == "tool":
        path = pathfinder.find_nvidia_binary_utility(name)
        return (path, None) if path else None
    if kind == "headers":
        found = pathfinder.locate_nvidia_header_directory(name)
        return (os.path.join(found.abs_path, "cuda_runtime.h"), found.found_via) if found else None
    locate = pathfinder.load_nvidia_dynamic_lib if kind == "library" else pathfinder.locate_bitcode_lib
    try:
        found = locate(name)
    except RuntimeError as error:
        if type(error).__name__.endswith("NotFoundError"):
            return None
        raise
    return found.abs_path, found.found_via
