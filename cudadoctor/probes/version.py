"""Ask a library for its version, where neither its package nor its file name tells."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_int

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    name, *form = request["call"].split()
    with channel.step(name):
        library = ctypes.CDLL(request["path"], getattr(os, "RTLD_LAZY", 0))
        # A release that predates the call, or gives it no answer, is not broken.
        numbers = ask(getattr(library, name), form) if hasattr(library, name) else []
        if any(numbers):
            channel.say(version=".".join(map(str, numbers)))


def ask(function: Any, form: list[str]) -> list[int]:
    """The numbers that a version call gives. rules/cuda/components.yaml describes the forms."""
    values = [c_int(), c_int(), c_int()]
    if form == ["property"]:
        for index, value in enumerate(values):
            function(index, byref(value))
        return [value.value for value in values]
    if form == ["pair"]:
        function(byref(values[0]), byref(values[1]))
        return [value.value for value in values[:2]]
    returned = function(byref(values[0]))
    packed = values[0].value if form[0].startswith("*") else returned
    numbers = []
    for divisor in form:
        number, packed = divmod(packed, int(divisor.lstrip("*")))
        numbers.append(number)
    return numbers
