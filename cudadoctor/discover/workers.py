"""What an examination works with: a scratch folder, threads and child processes."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import NamedTuple

from cudadoctor.discover.environment.locate import find_patient
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.host.limits import spare_address_space
from cudadoctor.discover.probing import Prober
from cudadoctor.errors import NoScratchError
from cudadoctor.model.options import Options
from cudadoctor.subprocesses.runner import ProcessRunner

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
        scratch = tempfile.TemporaryDirectory(prefix="cudadoctor-", ignore_cleanup_errors=True)
    except OSError as error:
        raise NoScratchError(error) from None
    # The children end first, so that an interrupt need not wait for the threads that watch them.
    with scratch, ThreadPoolExecutor(_THREADS) as pool, ProcessRunner() as runner:
        prober = Prober(runner, scratch.name, options.timeout)
        yield Workers(prober, pool, pool.submit(find_patient, options.env, prober, shell, options.kernel))


def locate(env: str | None, shell: Mapping[str, str] = os.environ, kernel: str | None = None) -> Patient:
    with open_workers(Options(env=env, kernel=kernel), shell) as workers:
        return workers.patient.result()
