"""Why a build failed: its first real error, and the cause that `explain` gives for its log."""

from __future__ import annotations

import re

from cudadoctor.apply.system.failures import RepairError
from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.on_demand import load_messages
from cudadoctor.views.explain import explain_log

_LONGEST_LINE = 400
# The most telling kind first. A compiler's command may hold -Werror, and Python's own error only follows.
_ERRORS = {
    r"^\S.*[\d)]: (fatal |catastrophic )?error\b|^\S+ (fatal|error) *:|: fatal error:|undefined reference to"
    r"|cannot find -l": "the compiler rejects the package's code. It may be written for another release "
    "of the framework or of CUDA.",
    r"^/bin/sh: .*not found": "the build calls a program that is not installed.",
    r"^CMake Error.*(\n+ +\S.*){0,3}": "CMake could not configure the package.",
    r"^[\w.]*(Error|Exception)\b.*|^error: .*": "the package's build script stopped.",
}


class BuildFailedError(RepairError):
    """A package could not be compiled. The environment is as it was."""


def diagnosis_of(log: str) -> str:
    """The first error and its cause, a line each."""
    error, cause = _first_error(log)
    known = explain_log([log.encode()], load_rules(()), load_messages()).faults
    cause = next((fault.why for fault in known if not fault.general), cause)
    return f"First error: {error[:_LONGEST_LINE]}\nCause: {cause}"


def _first_error(log: str) -> tuple[str, str]:
    for pattern, cause in _ERRORS.items():
        if found := re.search(f"(?m)^.*?(?:{pattern}).*", log):
            return " ".join(found[0].split()), cause
    lines = [line.strip() for line in log.splitlines() if line.strip()] or ["the build printed nothing"]
    errors = load_cuda_tables("linux").toolchains.errors
    return next((line for line in lines if re.search(errors, line)), lines[-1]), "not known."
