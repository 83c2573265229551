"""Start the scripts of `cudadoctor.probes`, and read their answers.

probes/runner.py writes one JSON message a line, as each thing happens. So where a probe crashes or hangs,
the step that had started and not ended is the one that failed, and all that was said before it still counts.
"""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from cudadoctor import probes
from cudadoctor.discover.replies import Reply
from cudadoctor.files import read_text
from cudadoctor.json_text import from_json, to_json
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


R = TypeVar("R", bound=Reply)


class _Started(msgspec.Struct):
    name: str
    gpu: int | None
    on_gpu: bool


class _Message(msgspec.Struct):
    reply: dict[str, object] = {}
    started: _Started | None = None
    step: TestStep | None = None
    finished: bool = False


@dataclass(frozen=True)
class Answer(Generic[R]):
    reply: R
    steps: tuple[TestStep, ...] = ()  # a crash or a hang is the failure of the step that it struck
    broke: str | None = None  # how it ended, if that was outside any step

    @property
    def failure(self) -> str | None:
        return next((step.detail for step in self.steps if step.outcome == "fail"), self.broke)


class Prober:
    def __init__(self, runner: ProcessRunner, scratch: str) -> None:
        self.runner = runner
        self.scratch = scratch
        self._numbers = itertools.count()

    def ask(
        self,
        probe: str,
        reply_type: type[R],
        python: str | None,
        variables: Mapping[str, str],
        seconds: int,
        **request: object,
    ) -> Answer[R]:
        """With no `python`, the probe runs under the doctor's interpreter and packages."""
        answers = os.path.join(self.scratch, f"probe{next(self._numbers)}")
        variables = {**variables, **dict.fromkeys(_CACHES, self.scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        if python is None:
            request["sys_path"] = [os.path.abspath(entry) for entry in sys.path if entry]
        with open(f"{answers}.json", "w") as file:
            file.write(to_json({**request, "seconds": seconds}))

        interpreter = [python, "-B"] if python else [sys.executable, "-B", "-E", "-s"]
        scripts = [os.path.join(FOLDER, f"{name}.py") for name in ("runner", probe)]
        try:
            result = self.runner.run([*interpreter, *scripts, f"{answers}.json", answers], variables, seconds)
        except OSError as error:
            return Answer(reply_type(), broke=f"could not be started: {error.strerror or error}")
        try:
            return _answer(read_text(answers) or "", reply_type, result, seconds)
        except (ValueError, msgspec.ValidationError) as error:
            return Answer(reply_type(), broke=f"gave an answer that cannot be read: {error}")


def _answer(text: str, reply_type: type[R], result: ProcessResult, seconds: int) -> Answer[R]:
    said: dict[str, object] = {}
    steps: list[TestStep] = []
    running, finished = None, False
    output = result.output[-_OUTPUT_KEPT:].strip()
    for line in text.split("\n")[:-1]:  # what follows the last line break was cut short
        message = from_json(line, _Message)
        said |= message.reply
        running = message.started or running
        finished = finished or message.finished
        if message.step:
            failed = message.step.outcome == "fail"
            steps.append(replace(message.step, output=output) if failed else message.step)
            running = None
    reply = msgspec.convert(said, reply_type)
    if finished:
        return Answer(reply, tuple(steps))

    ending = f"did not return within {seconds} s" if result.status is None else result.abnormal_end
    if running:
        detail = f"{running.name} {ending or 'ended the process'}"
        struck = TestStep(running.name, "fail", detail, gpu=running.gpu, output=output, on_gpu=running.on_gpu)
        return Answer(reply, (*steps, struck))
    last_line = output.rpartition("\n")[2]
    return Answer(reply, tuple(steps), f"{ending or 'gave no answer'}: {last_line}".rstrip(": "))
