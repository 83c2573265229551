"""Read the files of `rules/`.

Every scalar is text, or 12.10 would become 12.1.
Parsing them takes a sixth of a quick check, so the install does it (setup.py), as it compiles byte code.
The result is filed under the checksum of each file's content, and an edited file is parsed here.
"""

from __future__ import annotations

import importlib
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

BUILT_IN = Path(importlib.import_module("cudadoctor.rules").__path__[0])


def read_built_in(path: Path) -> Any:
    content = path.read_bytes()
    if parsed := _parsed_at_install().get(zlib.crc32(content)):
        return msgspec.json.decode(parsed)
    import yaml

    return yaml.load(content, yaml.CBaseLoader)


@cache
def _parsed_at_install() -> dict[int, msgspec.Raw]:
    path = BUILT_IN / "parsed.json"
    return msgspec.json.decode(path.read_bytes(), type=dict[int, msgspec.Raw]) if path.exists() else {}
