"""Which GPUs a build is for, as its variable says or as the machine has them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.gpu_code import Image, architecture_number
from cudadoctor.model.values import release

# torch writes 8.6, 9.0a or 8.0+PTX. CMake writes 86, which includes PTX, or 86-real or 86-virtual.
_TORCH_ENTRY = re.compile(r"(\d+)\.(\d)([af]?)(\+PTX)?")
_CMAKE_ENTRY = re.compile(r"(\d+)(\d)([af]?)(-real|-virtual)?")


def images_in(value: str) -> list[Image] | None:
    """The GPU code that a variable asks for. None where an entry is a name, such as Ampere or native."""
    images = []
    for entry in value.replace(";", " ").split():
        match = _TORCH_ENTRY.fullmatch(entry) or _CMAKE_ENTRY.fullmatch(entry)
        if match is None:
            return None
        has_ptx = bool(match[4]) if "." in entry else match[4] != "-real"
        images.append(Image(int(match[1] + match[2]), match[3], "any" if has_ptx else ""))
    return images


def capabilities_of(gpus: Sequence[Gpu], images: Sequence[Image] | None) -> tuple[str, ...]:
    named = [f"{image.architecture // 10}.{image.architecture % 10}" for image in images or ()]
    return tuple(sorted({*(named or [gpu.capability for gpu in gpus if gpu.capability])}, key=release))


def left_out(gpus: Sequence[Gpu], images: Sequence[Image] | None) -> tuple[str, ...]:
    def is_served(capability: str) -> bool:
        return not images or any(image.runs_on(architecture_number(capability)) for image in images)

    return tuple(dict.fromkeys(gpu.label for gpu in gpus if gpu.capability and not is_served(gpu.capability)))


def written_for(variable: str, capabilities: Sequence[str]) -> str:
    value = ";".join(capabilities)
    return value if variable.startswith("TORCH") else value.replace(".", "")
