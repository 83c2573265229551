"""What an examination works with: a scratch folder, threads and child processes."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import NamedTuple

from cudadoctor.discover.environment.hooked import with_startup_hook
from cudadoctor.discover.environment.locate import find_patient
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.host.limits import spare_address_space
from cudadoctor.discover.probing import Prober
from cudadoctor.errors import NoScratchError
from cudadoctor.model.facts.environment import STATE_FOLDER
from cudadoctor.model.options import Options
from cudadoctor.subprocesses.protection import folders_of, users_folders
from cudadoctor.subprocesses.runner import runner_in

Progress = Callable[[str], None]
_THREADS = 8


class Workers(NamedTuple):
    prober: Prober
    pool: Executor
    patient: Future[Patient]


@contextlib.contextmanager
def open_workers(options: Options, shell: Mapping[str, str] = os.environ) -> Iterator[Workers]:
    """Start the threads, and on one of them the search for the environment."""
    spare_address_space()
    try:
        scratch = tempfile.TemporaryDirectory(
            prefix="cudadoctor-", dir=_scratch_place(), ignore_cleanup_errors=True
        )
    except OSError as error:
        raise NoScratchError(error) from None
    # The children end first, so that an interrupt need not wait for the threads that watch them.
    with runner_in(scratch) as runner, ThreadPoolExecutor(_THREADS) as pool, runner:
        prober = Prober(runner, os.path.realpath(scratch.name), options.timeout)
        yield Workers(prober, pool, pool.submit(_protected_patient, options, prober, shell))


def _scratch_place() -> str:
    """A place where programs may lie. Triton loads what it builds, and clusters mount /tmp `noexec`."""
    usual = tempfile.gettempdir()
    if sys.platform == "linux":
        for place in (usual, "/var/tmp", "/dev/shm", *map(os.path.expanduser, ("~/.cache", "~"))):
            if os.access(place, os.W_OK) and not os.statvfs(place).f_flag & os.ST_NOEXEC:
                return place
    return usual


def _protected_patient(options: Options, prober: Prober, shell: Mapping[str, str]) -> Patient:
    # A rehearsal's copy lies in the state folder of its original, and its scripts may still name that.
    original, is_copy, _ = (options.env or "").partition(f"{os.sep}{STATE_FOLDER}{os.sep}")
    prober.protect([*users_folders(shell), original if is_copy else None])
    patient = with_startup_hook(
        find_patient(options.env, prober, shell, options.kernel, options.assumed), shell
    )
    prober.protect([*users_folders(patient.variables), *folders_of(patient.environment)])
    return patient


def locate(env: str | None, shell: Mapping[str, str] = os.environ, kernel: str | None = None) -> Patient:
    with open_workers(Options(env=env, kernel=kernel, activated=True), shell) as workers:
        return workers.patient.result()
