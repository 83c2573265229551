"""Facts from a lock file, in place of an environment. Nothing is installed, started or fetched."""

from __future__ import annotations

import platform
import re
import sys

from cudadoctor.discover.locked.frameworks import locked_frameworks
from cudadoctor.discover.locked.overlaps import locked_overlaps
from cudadoctor.discover.locked.packages import LockedPackages
from cudadoctor.distributions.locks.records import PLATFORMS, Lock, Selection, Target, subdir_of
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.host import Host
from cudadoctor.model.options import Options
from cudadoctor.model.tables.cuda import CudaTables


def target_of(options: Options) -> Target:
    """The platform and Python to judge for: by default this machine's, or on a Mac the usual Linux."""
    own = subdir_of(sys.platform, platform.machine().lower().replace("amd64", "x86_64"))
    subdir = (options.platform or own or Target.subdir).strip().lower()
    if subdir not in PLATFORMS:
        raise DoctorError(f"--platform {subdir!r} is not one of {', '.join(PLATFORMS)}")
    python = options.python and options.python.strip()
    if python and not re.fullmatch(r"3\.\d{1,2}(\.\d{1,2})?", python):
        raise DoctorError(f"--python {python!r} is no version of Python: write 3.12")
    return Target(subdir, python)


def locked_facts(lock: Lock, selection: Selection, driver: Driver, tables: CudaTables) -> Facts:
    packages = LockedPackages(selection.packages, tables)
    frameworks = locked_frameworks(packages, lock.environment, tables)
    unjudged = [name for name in lock.unpinned if _is_judged(name, tables)]
    gap = f"{', '.join(unjudged)} has no single version in this file; `cudadoctor resolve -r FILE` finds one"
    return Facts(
        environment=lock.environment,
        host=Host("Windows" if lock.environment.platform == "win32" else "Linux"),
        driver=driver,
        build=True,
        quick=True,
        packages=tuple(packages.all),
        frameworks=frameworks,
        overlaps=tuple(locked_overlaps(frameworks, packages, tables)),
        gaps=(gap,) if unjudged else (),
        lock=True,
    )


def _is_judged(name: str, tables: CudaTables) -> bool:
    return any(
        name in spec.conda or re.fullmatch("|".join(spec.packages), name) for spec in tables.frameworks
    )
