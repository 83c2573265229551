"""Start a command under an environment's repaired variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn

from cudadoctor.apply.system import exec_command
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.discover.workers import locate
from cudadoctor.model.options import Options


def run(options: Options, command: Sequence[str], warn: Callable[[str], None]) -> NoReturn:
    """Raises OSError where the command cannot be started."""
    patient = patient_for(options, warn)
    exec_command(patient.command(command), patient.variables)


def patient_for(options: Options, warn: Callable[[str], None]) -> Patient:
    patient = locate(options.env, kernel=options.kernel)
    if patient.environment.unfinished_repair:
        warn("a repair of this environment is unfinished; `cudadoctor undo` restores it")
    for gap in patient.gaps:
        warn(gap)
    return patient
