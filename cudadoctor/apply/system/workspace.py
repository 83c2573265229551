"""The sole use of an environment: its lock, and a scratch folder on its file system."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cudadoctor.apply import system
from cudadoctor.apply.system.caches import download_caches
from cudadoctor.apply.system.failures import InstallerError
from cudadoctor.apply.system.permissions import make_folder
from cudadoctor.apply.system.windows_limits import without_length_limit
from cudadoctor.distributions.settings import without_uv_hold
from cudadoctor.errors import DoctorError
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.environment import STATE_FOLDER, Environment
from cudadoctor.own_secrets import own_secrets
from cudadoctor.subprocesses.protection import Protection, folders_of, users_folders
from cudadoctor.subprocesses.runner import run_holding_lock, start_cleaner

_QUOTED_LINES = 15
_NUMBERS = itertools.count()
# A link script may edit its package's files, which must then not be links into conda's cache.
_CONDA_COPIES = {
    "CONDA_ALWAYS_COPY": "true",
    "MAMBA_ALWAYS_COPY": "true",
    **dict.fromkeys(("CONDA_ALWAYS_SOFTLINK", "MAMBA_ALWAYS_SOFTLINK"), "false"),
    **dict.fromkeys(("CONDA_COPY", "CONDA_SOFTLINK")),
}


@dataclass(frozen=True)
class Workspace:
    prefix: Path
    lock: int | None  # None for a prefix that cannot be written, where no installer may run
    cleaners: list[subprocess.Popen[bytes]] = field(default_factory=list)  # those that are at work
    protection: Protection | None = None  # in a trial
    original: Path | None = None  # the environment's own prefix, where `prefix` is a copy's

    @property
    def downloads(self) -> Path:
        """Wheels that were fetched ahead of the installer. They serve the rehearsal and the repair alike."""
        return (self.original or self.prefix) / STATE_FOLDER / "downloads"

    @property
    def _beside(self) -> Path:
        """A folder for whole trees on Windows, where a path that fits in the prefix may not fit below it."""
        prefix = self.original or self.prefix
        return prefix.parent / f".cd{zlib.crc32(os.fsencode(prefix.name)) & 0xFFFF:04x}"

    def for_trial(self, environment: Environment, folder: Path) -> Workspace:
        """A workspace whose programs may write to this scratch folder and their caches, and die with us."""
        protected = [*users_folders(os.environ), *folders_of(environment)]
        writable = [str(folder), str(self.scratch("tmp").parent), *download_caches(environment)]
        # uv runs no package's code for a wheel, and links gigabytes out of its cache that it would else copy.
        only_uv = (
            environment.pip
            and environment.pip.name == "uv"
            and not (environment.conda or environment.project)
        )
        return replace(self, protection=Protection(links_files=bool(only_uv)).adding(protected, writable))

    def scratch(self, name: str) -> Path:
        folder = self.prefix / STATE_FOLDER / "scratch" / name
        make_folder(folder)
        return folder

    def new_scratch(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch("steps")))

    @contextmanager
    def large_scratch(self) -> Iterator[Path]:
        """A new folder that another process removes afterwards, while we go on or after we are killed."""
        folder = self._new_folder_beside() or self.new_scratch()
        cleaner = start_cleaner(without_length_limit(folder))
        try:
            yield folder
        finally:
            assert cleaner.stdin
            cleaner.stdin.close()
            self.cleaners.append(cleaner)

    def _new_folder_beside(self) -> Path | None:
        if sys.platform != "win32":
            return None
        with suppress(OSError):  # the parent may not be ours to write in
            self._beside.mkdir(exist_ok=True)
            folder = self._beside / str(next(_NUMBERS))
            folder.mkdir()
            return folder
        return None

    def clear(self) -> None:
        while self.cleaners:
            self.cleaners.pop().wait()
        _remove(self.prefix / STATE_FOLDER / "scratch")

    def clear_all(self) -> None:
        """Also remove what outlasts a roll-back."""
        self.clear()
        _remove(self.downloads)
        if sys.platform == "win32":
            _remove(self._beside)

    def run(
        self,
        name: str,
        command: Sequence[str],
        variables: Mapping[str, str | None],
        explain: Callable[[str], str] = str,
    ) -> tuple[str, str]:
        """An installer's standard output and error. None unsets a variable; `explain` reads a failure."""
        assert self.lock is not None
        # Nameless files: a pipe would break under an installer that outlives us, and a log may hold secrets.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            status = run_holding_lock(
                self.lock, system.startable(command), self._variables(variables), out, err, self.protection
            )
            out.seek(0)
            err.seek(0)
            output, errors = out.read().decode(errors="replace"), err.read().decode(errors="replace")
        if status:
            # Before it is cut, since a private key is known by its first line.
            whole = without_credentials(f"{explain(output)}\n{errors}", own_secrets())
            said = "\n".join([line for line in whole.splitlines() if line.strip()][-_QUOTED_LINES:])
            raise InstallerError(name, status, said)
        return output, errors

    def _variables(self, changes: Mapping[str, str | None]) -> dict[str, str]:
        # With its temporary files in our scratch folder, a killed installer leaves nothing elsewhere.
        ours = {"TMPDIR": str(self.scratch("tmp")), "PYTHONDONTWRITEBYTECODE": "1"}
        variables = {**os.environ, **ours, **(_CONDA_COPIES if self.protection else {}), **changes}
        return without_uv_hold({name: value for name, value in variables.items() if value is not None})


def _remove(folder: Path) -> None:
    shutil.rmtree(without_length_limit(folder), ignore_errors=True)


@contextmanager
def lock_environment(prefix: str | Path, on_wait: Callable[[], None]) -> Iterator[Workspace]:
    root = Path(prefix).resolve()
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(system.locked(root / STATE_FOLDER / "lock", on_wait))
        except OSError as error:
            raise DoctorError(f"cannot lock {root}: {error.strerror}. Nothing was changed.") from error
        workspace = Workspace(root, lock)
        workspace.clear_all()
        stack.callback(workspace.clear_all)
        yield workspace
