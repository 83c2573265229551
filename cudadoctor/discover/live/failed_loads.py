"""Which of the loads that an import tried in vain are faults.

A load counts where the import's error names it, or where it is of the package's own GPU binary. It does not
where a sibling loaded in its place, or where it is another vendor's back end.
"""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.inferred import are_siblings
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.discover.live.importer import WatchedImport
from cudadoctor.discover.loader.glibc_log import FailedLoad


class Fault(NamedTuple):
    load: FailedLoad
    vital: bool  # else the package has other GPU code that did load
    lacks_driver: bool


def faults_of(
    installed: InstalledFramework, watched: WatchedImport, context: DiscoveryContext
) -> list[Fault]:
    mapped = set(watched.answer.reply.mapped)
    loaded = [path for path in installed.gpu_binaries if os.path.realpath(path) in mapped]
    optional = installed.own_files(*installed.spec.optional_files)

    named = _furthest(_named_by_failure(watched, context), context) or _never_tried(watched, context)
    vital = dict.fromkeys(named, True)
    own = [
        load for load in resolved(watched.failed_in_process, context) if load.path in installed.gpu_binaries
    ]
    for load in _furthest(own, context):
        path = load.path or ""
        is_replaced = any(
            are_siblings(path, other, context) for other in (*loaded, *(fault.path or "" for fault in vital))
        )
        if not is_replaced and not re.search(
            context.tables.imports.other_back_ends, f"{os.path.basename(path)} {load.missing}"
        ):
            vital[load] = path not in optional and (path == installed.gpu_binaries[0] or not loaded)
    driver = context.tables.host.driver
    return [Fault(load, is_vital, driver.owns_file(_lacking(load))) for load, is_vital in vital.items()]


def _named_by_failure(watched: WatchedImport, context: DiscoveryContext) -> Iterator[FailedLoad]:
    if watched.failure is None:
        return
    loads = list(resolved(watched.failed_loads, context))
    if not watched.answer.finished:  # a file that is cut short crashes the loader
        was_thrown = re.search(context.tables.modules.uncaught, watched.failure.output)
        last = loads[-1:] if watched.answer.crashed and not was_thrown else []
        yield from (load for load in last if load.path and not load.complaint and not load.missing)
        return
    text = "\n".join(error.text for error in watched.raised)
    named = [
        load for load in loads if load.path and (_words(load) in text or os.path.basename(load.path) in text)
    ]
    # Packages ask for many names in turn, so a name that is not found counts only where no file was.
    yield from (
        named or [load for load in loads if re.search(rf"{re.escape(_words(load))}(?![.\w]*\d)", text)][-1:]
    )


def _never_tried(watched: WatchedImport, context: DiscoveryContext) -> list[FailedLoad]:
    """A CUDA library that the error names, where the package looked for the file without the loader."""
    errors = watched.raised
    text = "\n".join(error.text for error in errors)
    if any(error.missing_module or error.lacking for error in errors) or re.search(
        context.tables.imports.needs_gpu, text
    ):
        return []
    loaded = [context.copies.component_of(os.path.basename(path)) for path in watched.answer.reply.mapped]
    for stem, version in re.findall(r"\b(lib\w+)(?:\.so((?:\.\d+)*))?", text):
        name = f"{stem}.so{version}"
        component = context.copies.component_of(name)
        if component and component not in loaded:
            return [FailedLoad(name, context.patient.environment.python)]
    return []


def resolved(loads: Iterable[FailedLoad], context: DiscoveryContext) -> Iterator[FailedLoad]:
    """The loads, with paths as packages record them. A file that is there, and no library, gets its path."""
    real = context.copies.real.file
    for load in loads:
        path = load.path or (load.name if os.path.isabs(load.name) and os.path.exists(load.name) else None)
        requester = load.requester and real(load.requester)
        yield dataclasses.replace(
            load, path=path and real(path), requester=requester, caller=real(load.caller)
        )


def _furthest(loads: Iterable[FailedLoad], context: DiscoveryContext) -> list[FailedLoad]:
    """The load that got furthest among siblings. Symbols are bound once every library is found."""
    chosen: list[FailedLoad] = []
    for load in sorted(loads, key=lambda load: not load.complaint):
        if not any(
            are_siblings(load.path or load.name, other.path or other.name, context) for other in chosen
        ):
            chosen.append(load)
    return chosen


def _words(load: FailedLoad) -> str:
    return load.complaint or _lacking(load)


def _lacking(load: FailedLoad) -> str:
    return load.missing or os.path.basename(load.name)
