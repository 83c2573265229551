"""Where installers keep their downloads. These stay writable in a rehearsal, which must not fetch twice."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Iterator

from cudadoctor.distributions.settings import uv_file_settings, uv_setting
from cudadoctor.model.facts.environment import Environment
from cudadoctor.subprocesses.runner import ProcessRunner

_SECONDS = 60
# By tool: the variable that moves its cache, and the cache's usual name.
_CACHES = {
    "uv": ("UV_CACHE_DIR", "uv"),
    "pip": ("PIP_CACHE_DIR", "pip"),
    "poetry": ("POETRY_CACHE_DIR", "pypoetry"),
    "pdm": ("PDM_CACHE_DIR", "pdm"),
    "pixi": ("PIXI_CACHE_DIR", "rattler"),
    "conda": ("", "conda"),
    "mamba": ("", "mamba"),
    "micromamba": ("", "mamba"),
}


def download_caches(environment: Environment) -> list[str]:
    """The caches of the environment's tools. One that is missing is made, as its tool would make it."""
    if sys.platform != "linux":
        return []  # nothing holds a rehearsal's writes there
    tools = [installer.name for installer in (environment.pip, environment.conda) if installer]
    tools += [environment.project.tool] if environment.project else []
    caches = [cache for tool in tools for cache in _caches_of(tool)]
    for cache in caches:
        with contextlib.suppress(OSError):
            os.makedirs(cache, exist_ok=True)
    return [*caches, *(_conda_caches(environment.conda.command) if environment.conda else ())]


def _caches_of(tool: str) -> Iterator[str]:
    variable, name = _CACHES.get(tool, ("", ""))
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = uv_setting("cache-dir", uv_file_settings(os.environ), os.environ) if tool == "uv" else None
    if name:
        yield os.path.expanduser(str(os.environ.get(variable) or chosen or os.path.join(usual, name)))
    if tool == "pdm":  # it does not start without its log
        yield os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), name)


def _conda_caches(command: tuple[str, ...]) -> list[str]:
    with ProcessRunner() as runner, contextlib.suppress(OSError, ValueError):
        said = runner.run([*command, "info", "--json"], os.environ, _SECONDS).output
        info = json.JSONDecoder().raw_decode(said, said.index("{"))[0]
        return list(info.get("pkgs_dirs") or info.get("package cache") or ())
    return []
