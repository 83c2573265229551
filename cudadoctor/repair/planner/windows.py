"""Repairs that only a Python on Windows needs: a newer Visual C++ runtime, and its own headers."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.actions import Action, AddHeaders, CopyRuntime, ExtendHook
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.environment import Preload, StartupHook
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.paths import folder_of
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import minor_series


def newer_runtime(framework: Framework, facts: Facts) -> Iterator[Action]:
    """Any import may be the first to load a copy beside Python, so the hook cannot stand in for that one."""
    runtime = framework.cpp_runtime
    if not (runtime and runtime.found):
        return
    if runtime.better and runtime.is_loose:
        yield CopyRuntime(runtime.better.path)
    for rival in runtime.rivals if facts.environment.hook_folder else ():
        preload = Preload(rival.module or "", runtime.found.folder, (runtime.found.name,))
        yield ExtendHook(StartupHook(preloads=(preload,)))


def python_headers(facts: Facts, tables: CudaTables) -> Iterator[Action]:
    """A venv's headers belong to its base, and conda's to a package."""
    environment, table = facts.environment, tables.host.python_files
    series = minor_series(environment.python_version) or ""
    is_own = environment.kind != "conda" and folder_of(environment.include or "") == environment.prefix
    package = table.packages.get(series)
    if package and is_own and (environment.platform, environment.machine) == ("win32", "x86_64"):
        yield AddHeaders(series, f"{table.address}/{package.file}", package.sha256)
