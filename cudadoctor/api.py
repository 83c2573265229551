"""The Python API, which `cudadoctor` exports; see docs/automation.md. Nothing here prints or exits."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterable

from msgspec.structs import asdict

from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import Safety
from cudadoctor.model.facts.environment import RUNNING_KERNEL
from cudadoctor.model.findings import Diagnosis, Finding, Status
from cudadoctor.model.options import Options
from cudadoctor.model.values import Record
from cudadoctor.own_secrets import note_secrets
from cudadoctor.report.diagnosis import diagnosis_lines
from cudadoctor.report.html import as_html
from cudadoctor.report.steps import description
from cudadoctor.report.terminal import Line, plain_text, public, public_value
from cudadoctor.workflows import check as workflow

Path = str | os.PathLike[str]


class Step(Record, frozen=True):
    """One step of a plan."""

    description: str
    safety: Safety
    resolves: tuple[str, ...]  # rule ids
    command: tuple[str, ...] | None = None


class Report:
    """What `check` found. As a string, it is the command line's report."""

    def __init__(self, diagnosis: Diagnosis, options: Options, seconds: float) -> None:
        # Private, so that the records can change.
        self._diagnosis, self._options, self._seconds = diagnosis, options, seconds
        findings = tuple(map(_public_finding, diagnosis.findings))
        self._public = Diagnosis(diagnosis.facts, findings, (), public_value(diagnosis.gaps))

    @property
    def ok(self) -> bool:
        """The command line would exit 0."""
        return self.exit_status == 0

    @property
    def exit_status(self) -> int:
        return self._diagnosis.exit_status(strict=self._options.strict)

    @property
    def status(self) -> Status:
        return self._diagnosis.status

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Notes and consequences too. Root causes come first, the most severe first."""
        return self._public.findings

    @property
    def errors(self) -> tuple[Finding, ...]:
        """Root causes only."""
        return self._public.errors

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """Root causes only."""
        return self._public.warnings

    @property
    def incomplete(self) -> tuple[str, ...]:
        """What could not be examined."""
        return self._public.gaps

    def plan(self) -> tuple[Step, ...]:
        """The steps that `fix --dry-run` shows. Nothing is applied."""
        steps = workflow.plan(self._diagnosis).steps
        return tuple(
            Step(public(description(step)), step.safety, step.resolves, public_value(step.command, "command"))
            for step in steps
        )

    def __bool__(self) -> bool:
        # Or `assert cudadoctor.check()` would pass on any environment.
        return self.ok

    def __repr__(self) -> str:
        return f"<Report {self.status}: {[finding.rule for finding in (*self.errors, *self.warnings)]}>"

    def __str__(self) -> str:
        return "\n".join(map(plain_text, self._lines()))

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return as_html(self._lines())

    def _lines(self) -> Iterable[Line]:
        return diagnosis_lines(
            self._diagnosis, workflow.remedies(self._diagnosis), self._seconds, self._options
        )


def check(
    env: Path | None = None,
    *,
    build: bool = False,
    driver: str | int | None = None,
    gpu: str | Iterable[str] = (),
    quick: bool = False,
    strict: bool = False,
    rules: Path | Iterable[Path] = (),
    ignore: str | Iterable[str] = (),
    meant: str | Iterable[str] = (),
    kernel: str | None = None,
    timeout: int | None = None,
) -> Report:
    """Examine an environment, by default the caller's own. Raises DoctorError where that cannot be done.

    `meant` is what must work on the GPU: a package's name, "torch.compile" or "extensions".
    `kernel` names a Jupyter kernel, in place of `env`.
    `timeout` is the seconds that each call of the driver and each step of a test may take.
    """
    if not (env or kernel) and _is_in_a_kernel():
        kernel = RUNNING_KERNEL
    options = Options(
        env=None if kernel and not env else os.fspath(env or sys.executable),
        kernel=kernel,
        timeout=timeout and max(1, math.ceil(timeout)),
        build=build,
        driver=None if driver is None else str(driver),
        gpu=_texts(gpu),
        quick=quick,
        strict=strict,
        rules=_texts(rules),
        ignore=_texts(ignore),
        check_for=_texts(meant),
    )
    started = time.monotonic()
    note_secrets(os.environ)
    try:
        return Report(workflow.check(options), options, time.monotonic() - started)
    except Exception as error:
        if not _holds_secret(error):
            raise
        kind = "" if isinstance(error, DoctorError) else f"{type(error).__name__}: "
        message = public(f"{kind}{error}")
    raise DoctorError(message)  # out here it has no context, which a traceback would print


def _public_finding(finding: Finding) -> Finding:
    return Finding(**public_value(asdict(finding) | {"goals": ()}))


def _holds_secret(error: BaseException | None) -> bool:
    if error is None:
        return False
    return public(str(error)) != str(error) or _holds_secret(error.__cause__ or error.__context__)


def _is_in_a_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _texts(given: Path | Iterable[Path]) -> tuple[str, ...]:
    items = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(os.fspath(item) for item in items)
