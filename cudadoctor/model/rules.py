"""A rule as its file states it. docs/rules.md explains each field."""

from typing import Final, Literal

from cudadoctor.model.facts.packages import Manager
from cudadoctor.model.values import Entry, Outcome, Severity

Family = Literal[
    "wrong-build",
    "library-missing",
    "library-unreachable",
    "library-shadowed",
    "library-mismatch",
    "package-conflict",
    "package-damaged",
    "package-mismatch",
    "compiler-missing",
    "compiler-mismatch",
    "gpu-unsupported",
    "gpu-hidden",
    "driver-too-old",
    "driver-wrong-library",
    "driver-not-ready",
    "system-too-old",
    "host-limit",
    "unexplained",
    "harmless",
]
Subject = Literal[
    "environment",
    "gpu",
    "framework",
    "need",
    "split",
    "unbound",
    "requirement",
    "code",
    "compiler",
    "damage",
    "overlap",
    "hidden",
    "test",
    "toolchain",
    "nvcc",
    "build_file",
    "listed",
]
GoalKind = Literal[
    "provide",
    "reinstall",
    "remove",
    "constrain",
    "reconcile",
    "upgrade",
    "use_build",
    "set_variable",
    "unset_variable",
    "drop_path",
    "add_path",
    "prefer_own",
    "newer_runtime",
    "restore_activation",
    "set_up_toolchain",
    "add_requirement",
    "manual",
]

SCHEMA: Final = 2
FIX_EXPRESSIONS = ("of", "cuda_major", "max_cuda_major")
FIX_TEMPLATES = ("component", "package", "specifier", "variable", "value", "text")


class Fix(Entry, frozen=True):
    """A goal before evaluation. `when` is an expression too."""

    goal: GoalKind
    when: str | None = None
    of: str | None = None
    cuda_major: str | None = None
    max_cuda_major: str | None = None
    component: str | None = None
    package: str | None = None
    manager: Manager | None = None  # for a package that is not installed
    specifier: str | None = None
    variable: str | None = None
    value: str | None = None
    text: str | None = None


class Example(Entry, frozen=True, rename={"outcome": "is"}):
    outcome: Outcome
    given: dict[str, str | list[str]]


class Rule(Entry, frozen=True):
    id: str
    family: Family
    severity: Severity
    for_each: Subject
    expect: str
    message: str
    when: str = "True"
    why: str = ""
    evidence: tuple[str, ...] = ()
    symptoms: tuple[str, ...] = ()  # regular expressions, matched in any letter case
    caused_by: tuple[str, ...] = ()  # rules or families that this one can be a consequence of
    joins: tuple[str, ...] = ()  # rules whose finding takes this one in, since they share a repair
    fix: tuple[Fix, ...] = ()
    examples: tuple[Example, ...] = ()
    source: str = ""
    schema: Literal[1, 2] = 1
    # Set by the loader, whatever the file says.
    path: str = ""
    built_in: bool = False
