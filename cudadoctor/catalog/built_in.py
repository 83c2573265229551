"""CUDA's tables, from the files of `rules/`."""

from __future__ import annotations

from functools import cache
from typing import Any

import msgspec

from cudadoctor.distributions.rule_files import BUILT_IN, read_built_in
from cudadoctor.model.tables.cuda import CudaTables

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
