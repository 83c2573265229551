"""Read the files of `rules/`, and CUDA's tables from them.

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

from cudadoctor.model.tables.cuda import CudaTables

BUILT_IN = Path(importlib.import_module("cudadoctor.rules").__path__[0])
_TABLES = (
    "releases",
    "architectures",
    "components",
    "searches",
    "ecosystem",
    "toolchains",
    "pins",
    "modules",
)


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


@cache
def load_cuda_tables(platform: str) -> CudaTables:
    """Return the tables for the examined sys.platform, which for a snapshot need not be ours."""
    tables = {}
    for name in _TABLES:
        tables.update(read_built_in(BUILT_IN / "cuda" / f"{name}.yaml"))
    tables["host"] = read_built_in(BUILT_IN / "cuda" / "hosts.yaml")
    tables["host"] |= read_built_in(BUILT_IN / "cuda" / "system_packages.yaml")
    tables["components"] = {component["name"]: component for component in tables["components"]}
    for folder in ("frameworks", "sources"):
        tables[folder] = [read_built_in(path) for path in sorted(BUILT_IN.glob(f"{folder}/*.yaml"))]

    makers_builds = {source["name"]: source.pop("builds", []) for source in tables["sources"]}
    for framework in tables["frameworks"]:
        tables["searches"] |= framework.pop("searches", {})
        framework.setdefault("builds", []).extend(makers_builds.get(framework["name"], ()))

    entries = [*tables["components"].values(), *tables["searches"].values(), *tables["frameworks"]]
    for entry in (*entries, tables["host"]["driver"], tables["toolchains"]):
        on_windows = entry.pop("windows", {})
        if platform == "win32":
            _lay_over(entry, on_windows)
    for framework in tables["frameworks"]:
        _extend_patterns(tables, framework)
    return msgspec.convert(tables, CudaTables, strict=False, str_keys=True)


def _extend_patterns(tables: dict[str, Any], framework: dict[str, Any]) -> None:
    for key in ("variables", "wheels_only"):
        if key in framework:
            tables[key] += f"|{framework[key]}"
    if framework.get("preloads_libraries") == "true":
        tables["preload_signs"] += rf"|import {framework['module']}\b"


def _lay_over(entry: dict[str, Any], changes: dict[str, Any]) -> None:
    """Change the entry in place: mappings merge, and all else is replaced."""
    for key, value in changes.items():
        if isinstance(value, dict):
            _lay_over(entry.setdefault(key, {}), value)
        else:
            entry[key] = value
