"""What is known about error messages, and what `explain`, `run --diagnose` and `rules test` conclude."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.plans import Step
from cudadoctor.model.rules import Family, Rule
from cudadoctor.model.values import Entry, Outcome, Record


class ProgramLoad(Record, frozen=True):
    """A load of GPU software that the program tried in vain."""

    message: str  # as dlerror gives it
    lacking: str  # the file's name, or the symbol
    file: str | None = None  # the binary that was found and did not load; else only a name was asked for
    is_replaced: bool = False  # another version or build of it did load
    has_reason: bool = True  # the log gives none for a damaged file, or where the process died in the load


class ProgramUse(Record, frozen=True):
    """What the program's processes did with the examined environment."""

    frameworks: tuple[str, ...] = ()
    failed_loads: tuple[ProgramLoad, ...] = ()  # the latest first


class Failure(Record, frozen=True):
    """How the program ended."""

    status: int  # negative for a signal
    ending: str  # in words
    errors: tuple[str, ...] = ()  # each process's uncaught exception, the earliest first
    tracebacks: str = ""


Api = Literal["cuda", "nvml"]
Certainty = Literal["sure", "likely", "possible"]


class Code(Entry, frozen=True):
    api: Api
    code: int
    text: str
    rules: tuple[str, ...]
    general: bool = False


class Sign(Entry, frozen=True, rename={"check_for": "for"}):
    """rules/cuda/signs.yaml explains each field."""

    patterns: tuple[str, ...]
    source: str
    beside: str | None = None
    rules: tuple[str, ...] = ()
    id: str = ""
    family: Family | None = None
    why: str = ""
    summary: str = ""
    check_for: str | None = None
    general: bool = False
    complaint: bool = False


class ProgramFault(Entry, frozen=True):
    id: str
    patterns: tuple[str, ...]
    advice: str
    beside: str | None = None
    codes: tuple[int, ...] = ()  # CUDA's
    general: bool = False  # a fault of the environment on another rank ends in it too


class Harmless(Entry, frozen=True):
    id: str
    pattern: str
    why: str


class Messages(Record, frozen=True):
    order: tuple[Family, ...]
    rare: str
    general: str
    quoted_source: str
    launcher_errors: str
    inside_an_import: str
    may_be_about_gpu: str
    codes: tuple[Code, ...]
    signs: tuple[Sign, ...]
    program_faults: tuple[ProgramFault, ...]
    harmless: tuple[Harmless, ...]
    names: dict[Api, dict[int, tuple[str, ...]]]
    summaries: dict[str, str]  # by a rule's id or family


class NamedError(Record, frozen=True):
    api: Api
    code: int
    names: tuple[str, ...]


class Cause(Record, frozen=True):
    rule: str
    family: Family
    why: str
    line: str  # of the log
    finding: Finding | None = None  # where this environment confirms it
    general: bool = False  # many faults end in that line
    summary: str = ""  # what is wrong and what to do, for the person who has the error


class Advice(Record, frozen=True):
    """For a fault of the program."""

    fault: str
    text: str
    line: str


class Explanation(Record, frozen=True):
    causes: tuple[Cause, ...]  # the likeliest first
    errors: tuple[NamedError, ...] = ()
    examined: str | None = None  # the prefix of the environment in which the causes were looked for
    advice: tuple[Advice, ...] = ()
    check_for: str | None = None  # what `check --for` should test, after a failed build

    @property
    def faults(self) -> tuple[Cause, ...]:
        return tuple(cause for cause in self.causes if cause.family != "harmless")


class Verdict(Record, frozen=True):
    """The one cause of a program's failure. All is empty where nothing points to one."""

    finding: Finding | None = None
    cause: Cause | None = None  # of a line, where the environment does not confirm it
    load: ProgramLoad | None = None
    advice: Advice | None = None
    line: str | None = None
    certainty: Certainty = "possible"
    is_beyond_check: bool = False  # only the program has shown the fault, so `fix` may not see it
    check_for: str | None = None


class ProgramReport(Record, frozen=True):
    failure: Failure
    verdict: Verdict
    is_own_error: bool = False  # it ended in an exception that has nothing to do with a GPU
    was_killed: bool = False
    diagnosis: Diagnosis | None = None
    steps: tuple[Step, ...] = ()  # that repair the finding
    other_environment: str | None = None  # the prefix, where it ran in another than the one that was named
    own_variables: tuple[str, ...] = ()  # those in the finding that the command itself changed
    obstacle: str | None = None  # why there is no diagnosis


class ExampleResult(Record, frozen=True):
    rule: Rule
    number: int  # from 1
    expected: Outcome
    got: Outcome

    @property
    def failed(self) -> bool:
        return self.got != self.expected
