"""Recorded files that are gone, empty or cut short."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from cudadoctor.discover.context import DiscoveryContext
from cudadoctor.discover.frameworks.known import InstalledFramework
from cudadoctor.distributions.metadata import Distribution, Recorded, all_recorded_files
from cudadoctor.files import size_of
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.packages import Damage

# What images are slimmed of, without harm.
_DISPENSABLE = re.compile(r"[/\\](tests?|docs?|examples?|__pycache__|stubs)[/\\]")
_MOST_FILES = 2


def find_damage(
    candidates: Sequence[InstalledFramework], frameworks: Sequence[Framework], context: DiscoveryContext
) -> Iterator[Damage]:
    own = {i: f for c, f in zip(candidates, frameworks, strict=True) for i in (*c.installed, *c.companions)}
    for installed in context.inventory.installed:
        framework = own.get(installed)
        if not (framework or (frameworks and context.inventory.is_infrastructure(installed))):
            continue
        recorded = _files_to_check(installed, framework)
        states = {path: state for path, entry in recorded.items() if (state := _state(path, entry, context))}
        users = {f.name: vital for f in frameworks if (vital := _vital(f, installed, states, framework is f))}
        needed = dict.fromkeys(path for paths in users.values() for path in paths)
        if files := [
            *needed,
            *(path for path in states if path not in needed and not _DISPENSABLE.search(path)),
        ]:
            shown = tuple(os.path.relpath(path, installed.package.location) for path in files[:_MOST_FILES])
            yield Damage(installed.package, shown, states[files[0]], len(files), tuple(users))


def _files_to_check(installed: Distribution, framework: Framework | None) -> dict[str, Recorded]:
    if framework is None:
        return installed.files
    files = dict(installed.files)
    lost = [path for path in framework.binaries if path not in files and not os.path.exists(path)]
    if installed.package.manager == "conda":
        return files | dict.fromkeys(
            lost if installed.package.name == framework.package.name else (), Recorded(None, "")
        )
    if lost or framework.failed:
        files |= {
            path: entry
            for path, entry in all_recorded_files(installed).items()
            if path in lost or path.endswith(".py")
        }
    return files


def _state(path: str, recorded: Recorded, context: DiscoveryContext) -> str | None:
    size = size_of(path)
    if size is None:
        return "gone"
    if recorded.size is None or size >= recorded.size:
        return None
    if size == 0:
        return "empty"
    # A smaller file may be stripped, patched, or another package's.
    if any(owner.files[path].size == size for owner in context.inventory.owners.get(path, ())):
        return None
    elf = context.loader.elf(path)
    return "cut short" if path.endswith(".bc") or (elf and not elf.complete) else None


def _vital(framework: Framework, installed: Distribution, states: dict[str, str], is_own: bool) -> list[str]:
    """The damaged files that this framework cannot do without."""
    vital = [path for path in framework.binaries if path in states]
    for need in framework.needs:
        if need.found and need.found.path in states:
            vital.append(need.found.path)
        elif need.recorded_by == installed.package and not (need.found and need.fits):
            stem = re.split(r"(?<=\.)|(?<=_)\d", need.name)[0]  # libnvrtc. or nvrtc64_, in any major
            vital += [path for path in states if os.path.basename(path).startswith(stem)]
    if is_own and framework.failed:
        said = " ".join(step.detail for step in framework.rungs)
        modules = (path for path in states if path.endswith(".py") and not _DISPENSABLE.search(path))
        vital += [path for path in modules if _module_name(path) in said]
    return vital


def _module_name(path: str) -> str:
    return os.path.basename(path.removesuffix(".py").removesuffix(os.sep + "__init__"))
