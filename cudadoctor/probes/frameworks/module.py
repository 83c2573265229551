"""A package with no probe of its own: import it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudadoctor.probes.runner import Channel


def probe(request: dict[str, Any], channel: Channel) -> None:
    with channel.step(f"import {request['module']}"):
        importlib.import_module(request["module"])
