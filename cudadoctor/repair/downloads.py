"""Download a plan's wheels from their makers' index, ahead of the installer.

Such a wheel can have gigabytes. An installer whose output we read shows no progress, and with no cache it
would fetch the wheel for the rehearsal and again for the repair. A wheel that cannot be had this way is left
to the installer, which may know a proxy, a certificate or a password that we do not.
"""

from __future__ import annotations

import hashlib
import http.client
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cudadoctor.apply.system.failures import NoSpaceError
from cudadoctor.apply.system.permissions import make_folder
from cudadoctor.distributions.installers import wheels_by_address
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.model.actions import VersionChange
from cudadoctor.model.facts import Facts
from cudadoctor.model.plans import Plan
from cudadoctor.model.repairs import Progress
from cudadoctor.repair import web
from cudadoctor.repair.job import Job
from cudadoctor.repair.makers import linked_wheels

_UNPACKED = 3  # a wheel and its files, beside the wheel alone
_BLOCK = 1 << 20


def download_ahead(job: Job, plan: Plan, facts: Facts) -> None:
    for change in plan.package_changes:
        is_cached = change.download == 0
        if change.manager != "pip" or is_cached or not re.match("https?://", change.index or ""):
            continue
        for move in change.resolved or ():
            # Only a label such as +cu128 shows that no other index has a file of that name.
            if "+" in (move.new or "") and move.name not in wheels_by_address(change):
                _download_release(job, f"{(change.index or '').rstrip('/')}/{move.name}/", move, facts)


def _download_release(job: Job, page: str, move: VersionChange, facts: Facts) -> None:
    folder, wanted = job.workspace.downloads, Dependency(f"{move.name}=={move.new}")
    if any(folder.glob(f"{move.name.replace('-', '_')}-{move.new}-*.whl")):
        return

    def tell(done: int, size: int) -> None:
        job.listener.progress(Progress("downloading", f"{move.name} {move.new}", number=done, total=size))

    make_folder(folder)
    partial_file = folder / "partial"
    try:
        for address in linked_wheels(wanted, [page], None, facts, job.options):
            if _save(address, partial_file, tell):
                partial_file.replace(folder / Path(web.file_name(address)).name)
    except NoSpaceError:
        raise
    except (web.HostError, OSError, ValueError, http.client.HTTPException):
        pass
    finally:
        partial_file.unlink(missing_ok=True)


def _save(address: str, path: Path, tell: Callable[[int, int], None]) -> bool:
    """Whether the file came whole, and with the hash that its index gives."""
    checksum = hashlib.sha256()
    with web.opened(address) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", ""))
        require_space(size, path.parent)
        try:
            for block in iter(partial(response.read, _BLOCK), b""):
                tell(file.tell(), size)
                file.write(block)
                checksum.update(block)
        finally:
            tell(size, size)  # which ends the bar
        return file.tell() == size and address.partition("#sha256=")[2] in ("", checksum.hexdigest())


def require_space(download: int | None, folder: Path) -> None:
    needed, free = (download or 0) * _UNPACKED, shutil.disk_usage(folder).free
    if needed > free:
        raise NoSpaceError(
            f"the repair needs about {needed // 10**6} MB of disk beside {folder}, and {free // 10**6} MB "
            "are free."
        )
