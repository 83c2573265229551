"""Text as people paste it: the patterns that read it, what it shows, and the answer to it."""

from __future__ import annotations

from typing import Literal

from cudadoctor.model.actions import Words
from cudadoctor.model.explanations import Explanation
from cudadoctor.model.findings import Diagnosis, Finding, Status
from cudadoctor.model.plans import Remedies
from cudadoctor.model.values import Entry, Record

MAX_CHARACTERS = 1 << 20
PLACE = "the text"  # stands for the environment's folders, which a reply must not name


class Form(Entry, frozen=True):
    """One way in which a line states something. rules/cuda/pasted.yaml explains each field."""

    pattern: str
    of: str = ""
    sets: dict[str, str] = {}  # noqa: RUF012 - msgspec copies an empty default
    after: str | None = None
    loose: bool = False


class Trait(Entry, frozen=True):
    rules_out: str = "(?!)"
    favours: str = "(?!)"
    doubts: str = "(?!)"


class PastedTables(Entry, frozen=True):
    forms: tuple[Form, ...]
    hearsay: str
    works: str
    fails: str
    asks_for_gpu: str
    torch_in_label: str
    usual_addons: tuple[str, ...]
    old_drivers: dict[int, str]
    where_passed: dict[str, str]
    traits: dict[str, Trait]


class Statement(Record, frozen=True):
    """What one line says: the groups of its form's pattern, and what the form sets."""

    line: int
    values: dict[str, str]
    of: str = ""
    loose: bool = False


# import: its `__version__`. pip, conda: a row of their lists. prose: a person's own words.
Origin = Literal["import", "pip", "conda", "prose"]


class Shown(Record, frozen=True):
    """What the text shows of one environment."""

    statements: tuple[Statement, ...]
    environments: int = 1  # how many the text shows

    def all(self, key: str) -> list[Statement]:
        """The statements of that key: a program's, or where there is none, the loose ones."""
        found = [statement for statement in self.statements if key in statement.values]
        return [statement for statement in found if not statement.loose] or found

    def value(self, key: str) -> str | None:
        """The value of that key, unless the text gives several."""
        values = {statement.values[key] for statement in self.all(key)}
        return values.pop() if len(values) == 1 else None

    @property
    def reports(self) -> list[str]:
        return list(dict.fromkeys(statement.of for statement in self.statements if statement.of))


class Question(Record, frozen=True):
    """What the text lacks most, and the command that shows it."""

    about: Literal["build", "packages", "gpu", "cause"]
    command: Words


class Answer(Record, frozen=True):
    shown: Shown
    diagnosis: Diagnosis
    explanation: Explanation  # of the text's error messages
    remedies: Remedies
    question: Question | None = None

    @property
    def confirmed(self) -> tuple[Finding, ...]:
        """The faults that the text's errors bear out."""
        return tuple(cause.finding for cause in self.explanation.faults if cause.finding)

    @property
    def status(self) -> Status:
        if self.confirmed or self.diagnosis.errors:
            return "error"
        if self.explanation.faults or not (self.diagnosis.facts.frameworks or self.explanation.advice):
            return "incomplete"
        return self.diagnosis.status

    def exit_status(self, *, strict: bool) -> int:
        if strict and self.diagnosis.warnings:
            return 1
        return {"error": 1, "incomplete": 3}.get(self.status, 0)


def dotted_cuda(cuda: str | None) -> str | None:
    """Return 12.4 for 12040, as CUDA's calls give it, and for 124."""
    if not (cuda and cuda.isdigit()):
        return cuda
    return f"{int(cuda) // 1000}.{int(cuda) % 1000 // 10}" if len(cuda) > 3 else f"{cuda[:-1]}.{cuda[-1]}"
