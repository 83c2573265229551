"""Load `rules/cuda` and `rules/frameworks`."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

import msgspec

from cudadoctor.catalog.yaml_files import BUILT_IN, read_built_in
from cudadoctor.model.tables.cuda import CudaTables

_TABLES = ("releases", "architectures", "components", "searches", "ecosystem")


@cache
def load_cuda_tables(platform: str = sys.platform) -> CudaTables:
    tables = {}
    for name in _TABLES:
        tables.update(read_built_in(BUILT_IN / "cuda" / f"{name}.yaml"))
    tables["components"] = {component["name"]: component for component in tables["components"]}
    tables["profiles"] = [read_built_in(path) for path in sorted(BUILT_IN.glob("frameworks/*.yaml"))]
    for entry in (*tables["components"].values(), *tables["searches"].values(), *tables["profiles"]):
        on_windows = entry.pop("windows", {})
        if platform == "win32":
            _lay_over(entry, on_windows)
    return msgspec.convert(tables, CudaTables, strict=False, str_keys=True)


def _lay_over(entry: dict[str, Any], changes: dict[str, Any]) -> None:
    """Mappings merge, and all else is replaced."""
    for key, value in changes.items():
        if isinstance(value, dict):
            _lay_over(entry.setdefault(key, {}), value)
        else:
            entry[key] = value
