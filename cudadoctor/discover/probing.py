"""Start the scripts of `cudadoctor.probes`, and read their answers."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from cudadoctor import probes
from cudadoctor.files import read_text
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.subprocesses.runner import ProcessResult, ProcessRunner

FOLDER = os.path.dirname(os.path.abspath(probes.__file__))
_OUTPUT_KEPT = 3000
# A warm cache hides a broken compiler, and `check` must leave nothing behind.
_CACHES = (
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "XDG_CACHE_HOME",
    "TMPDIR",
)


@dataclass(frozen=True)
class Answer:
    facts: dict[str, Any]
    rungs: tuple[TestStep, ...]  # a crash or a hang is the failure of the rung that it struck
    broke: str | None  # how it ended, if that was outside any rung

    @property
    def failure(self) -> str | None:
        return next((step.detail for step in self.rungs if step.outcome == "fail"), self.broke)


class Prober:
    def __init__(self, children: ProcessRunner, scratch: str) -> None:
        self.children = children
        self.scratch = scratch
        self._numbers = itertools.count()

    def ask(
        self, probe: str, python: str | None, variables: Mapping[str, str], seconds: int, **request: object
    ) -> Answer:
        """With no `python`, the probe runs under the doctor's interpreter and packages."""
        stem = os.path.join(self.scratch, f"probe{next(self._numbers)}")
        variables = {**variables, **dict.fromkeys(_CACHES, self.scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        if python is None:
            request["sys_path"] = [os.path.abspath(entry) for entry in sys.path if entry]
        with open(f"{stem}.json", "w") as file:
            json.dump({**request, "seconds": seconds}, file)
        interpreter = [python, "-B"] if python else [sys.executable, "-B", "-E", "-s"]
        scripts = [os.path.join(FOLDER, f"{name}.py") for name in ("runner", probe)]
        try:
            finished = self.children.run([*interpreter, *scripts, f"{stem}.json", stem], variables, seconds)
        except OSError as error:
            return Answer({}, (), f"could not be started: {error.strerror or error}")
        return _answer(read_text(stem) or "", finished, seconds)


def _answer(lines: str, finished: ProcessResult, seconds: int) -> Answer:
    facts: dict[str, Any] = {}
    rungs: list[TestStep] = []
    started = None
    output = finished.output[-_OUTPUT_KEPT:].strip()
    for message in map(json.loads, lines.split("\n")[:-1]):
        facts |= message.get("facts", {})
        started = message.get("started", started)
        if step := message.get("step"):
            rungs.append(
                msgspec.convert(step | {"output": output if step["outcome"] == "fail" else ""}, TestStep)
            )
            started = None
    if facts.get("finished"):
        return Answer(facts, tuple(rungs), None)
    ending = f"did not return within {seconds} s" if finished.status is None else finished.abnormal_end
    if started:
        detail = f"{started['name']} {ending or 'ended the process'}"
        return Answer(
            facts, (*rungs, TestStep(outcome="fail", detail=detail, output=output, **started)), None
        )
    last_line = output.rpartition("\n")[2]
    return Answer(facts, tuple(rungs), f"{ending or 'gave no answer'}: {last_line}".rstrip(": "))
