"""Start the scripts of `cudadoctor.probes`, and read their answers into records.

probes/runner.py writes one JSON message a line, as each thing happens. So where a probe crashes or hangs,
the step that had started and not ended is the one that failed, and all that was said before it still counts.
Since a probe can die at any point, every field of a reply has a default.
"""

from __future__ import annotations

import itertools
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from cudadoctor import probes
from cudadoctor.files import read_bytes, read_text, size_of
from cudadoctor.json_text import from_json, to_json
from cudadoctor.model.credentials import without_credentials
from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.facts.frameworks import TestStep
from cudadoctor.model.values import Record
from cudadoctor.subprocesses.protection import Isolation, Protection
from cudadoctor.subprocesses.runner import ProcessResult, ProcessRunner, isolation_of

FOLDER = os.path.dirname(os.path.abspath(probes.__file__))
_OUTPUT_KEPT = 3000
# Without persistence mode, each process pays 1 to 3 s for each GPU of the machine. This is twice that.
# Source: docs.nvidia.com/deploy/driver-persistence/overview.html
_SECONDS_A_GPU = 6
_IMPORT_STARTED = re.compile(r'"started": {"name": "import (\w+)')
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # onnxruntime colours its log even in a file
_SEPARATOR = "<end of a part for cudadoctor>"
# A warm cache hides a broken compiler, and `check` must leave nothing behind.
_CACHES = ("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TMPDIR")


class Reply(msgspec.Struct, frozen=True):
    mapped: tuple[str, ...] = ()  # the libraries that the process had loaded at its end


class InterpreterReply(Reply, frozen=True):
    python: str = ""
    binary: str | None = None  # the program that runs, where the system tells
    version: str = ""
    prefix: str = ""
    in_venv: bool = False
    platform: str = ""
    machine: str = ""
    site_packages: tuple[str, ...] = ()
    user_site: str | None = None
    sys_path: tuple[str, ...] = ()
    include: str | None = None
    externally_managed: bool = False


class DriverReply(Reply, frozen=True):
    loaded: bool = False
    cuda: str | None = None
    code: int | None = None  # of cuInit; None where it did not return
    code_name: str | None = None
    start_seconds: int | None = None
    count: int = 0
    gpus: tuple[Gpu, ...] = ()
    done: tuple[int, ...] = ()  # the GPUs whose examination came to its end


class NvmlReply(Reply, frozen=True):
    error: int | None = None
    version: str | None = None
    gpus: tuple[Gpu, ...] = ()


class VersionReply(Reply, frozen=True):
    version: str | None = None


class NvrtcReply(Reply, frozen=True):
    architectures: tuple[int, ...] = ()
    lacks: tuple[str, ...] = ()
    bindings: str | None = None


class PathfinderReply(Reply, frozen=True):
    # By component: the file, and how it was found.
    found: dict[str, tuple[str, str | None] | None] = msgspec.field(default_factory=dict)


class BuildDetailsReply(Reply, frozen=True):
    details: dict[str, str | None] = msgspec.field(default_factory=dict)


class Frame(msgspec.Struct, frozen=True):
    file: str
    line: int
    source: str
    is_import: bool  # it runs a module's body
    modules: tuple[str, ...] = ()  # the files of the modules that its line names


class Raised(msgspec.Struct, frozen=True):
    """One exception."""

    kind: str
    text: str
    from_system: bool  # such as a refused file, which says nothing of versions
    refused: bool  # it comes of our own guard against changes
    missing_module: str | None
    lacking: str | None  # the file of a module that lacks a name
    frames: tuple[Frame, ...]  # the innermost last


class ImportReply(Reply, frozen=True):
    loaded: tuple[str, ...] = ()  # the other GPU packages' modules that it brought in
    log: str = ""  # the loader's log, and this package's part of it
    log_start: int = 0
    log_end: int | None = None
    missing_modules: tuple[str, ...] = ()  # all that the process has looked for in vain so far
    if_mismatched: tuple[str, ...] = ()  # the steps whose failure counts only where two packages disagree
    was_refused: bool = False  # our guard kept it from a change, though it may have gone on
    # By step: its error, then what led to that.
    raised: dict[str, tuple[Raised, ...]] = msgspec.field(default_factory=dict)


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


class Answer(Record, Generic[R], frozen=True):
    reply: R
    steps: tuple[TestStep, ...] = ()  # a crash or a hang is the failure of the step that it struck
    broke: str | None = None  # how it ended, if that was outside any step
    output: str = ""  # the end of what it printed
    finished: bool = False
    crashed: bool = False  # a signal or a Windows exception ended it
    timed_out: bool = False  # it was stopped at its time limit
    killed: tuple[str, ...] = ()  # the programs that ran then

    @property
    def failure(self) -> str | None:
        return next((step.detail for step in self.steps if step.outcome == "fail"), self.broke)


class Prober:
    """Runs probes. Their `seconds` hold for each step, so that a slow probe is not taken for a hung one."""

    def __init__(self, runner: ProcessRunner, scratch: str, timeout: int | None = None) -> None:
        self.runner = runner
        self.scratch = scratch
        self._timeout = timeout  # the user's, in place of every probe's own
        self._gpus = 0
        self._numbers = itertools.count()
        self._open_answers: set[str] = set()  # the files of the probes that run now
        self.protection = Protection(writable=(scratch,))

    def protect(self, folders: Iterable[str | None]) -> None:
        """Keep later probes from changing these folders."""
        self.protection = self.protection.adding(folders)

    @cached_property
    def isolation(self) -> Isolation:
        """What the kernel makes of a probe's writes. Ask once the patient is known."""
        return isolation_of(self.protection)

    def allow_for_gpus(self, count: int) -> None:
        """Lengthen the time limits. Any later probe may start the driver, which is slower with each GPU."""
        self._gpus = count

    def ask(
        self,
        probe: str,
        reply_type: type[R],
        python: str | None,
        variables: Mapping[str, str],
        seconds: int,
        **request: object,
    ) -> Answer[R]:
        """Run a probe, and return its answer. With no `python` it runs in the doctor's environment."""
        return self.ask_in_parts(probe, reply_type, python, variables, seconds, **request)[0]

    def ask_in_parts(
        self,
        probe: str,
        reply_type: type[R],
        python: str | None,
        variables: Mapping[str, str],
        seconds: int,
        **request: object,
    ) -> list[Answer[R]]:
        """Run a probe, and return an answer for each of its parts, and last one for what followed them."""
        seconds = self._timeout or seconds + _SECONDS_A_GPU * self._gpus
        answers = os.path.join(self.scratch, f"probe{next(self._numbers)}")
        variables = {**variables, **dict.fromkeys(_CACHES, self.scratch), "PYTHONDONTWRITEBYTECODE": "1"}
        if python is None:
            request["sys_path"] = [os.path.abspath(entry) for entry in sys.path if entry]
        with open(f"{answers}.json", "w") as file:
            file.write(to_json({**request, "seconds": seconds, "separator": _SEPARATOR}))

        interpreter = [python, "-B"] if python else [sys.executable, "-B", "-E", "-s"]
        command = [*interpreter, script_of("runner"), script_of(probe), f"{answers}.json", answers]
        self._open_answers.add(answers)
        try:
            protection = self._protection_for(probe, python)
            result = self.runner.run(command, variables, seconds, None, lambda: size_of(answers), protection)
        except OSError as error:
            return [Answer(reply_type(), broke=f"could not be started: {error.strerror or error}")]
        finally:
            self._open_answers.discard(answers)
        try:
            parts = _parts(read_text(answers) or "")
            # Only the end of the output is kept, so it is matched to the parts from the last one back.
            outputs = ([""] * len(parts) + result.output.split(_SEPARATOR))[-len(parts) :]
            return [
                _answer(part, output, reply_type, result, seconds)
                for part, output in zip(parts, outputs, strict=True)
            ]
        except (ValueError, msgspec.ValidationError) as error:
            return [Answer(reply_type(), broke=f"gave an answer that cannot be read: {error}")]

    def modules_under_test(self) -> list[str]:
        """Return the module that each running probe has last begun to import."""
        texts = (read_text(answers) or "" for answers in sorted(self._open_answers))
        return [module for text in texts for module in _IMPORT_STARTED.findall(text)[-1:]]

    def _protection_for(self, probe: str, python: str | None) -> Protection | None:
        """None for what may need a set-user-ID program, which isolation would stop."""
        # These come first, and where the device nodes are missing, the driver has nvidia-modprobe make them.
        lacks_nodes = os.path.exists("/proc/driver/nvidia") and not os.path.exists("/dev/nvidia-uvm")
        if probe in ("nvml", "mig") or (probe == "driver" and lacks_nodes):
            return None
        if python is None or probe != "interpreter":
            return self.protection
        # A wrapper may start a container. A real Python runs its packages' .pth files as it starts.
        real = os.path.realpath(python)
        if os.path.basename(real).startswith("python") and read_bytes(real, 0, 4) == b"\x7fELF":
            return self.protection.adding([os.path.dirname(os.path.dirname(os.path.abspath(python)))])
        return None


def script_of(probe: str) -> str:
    return os.path.join(FOLDER, f"{probe}.py")


def _parts(text: str) -> list[list[_Message]]:
    parts: list[list[_Message]] = [[]]
    for line in text.split("\n")[:-1]:  # what follows the last line break was cut short
        if parts[-1] and parts[-1][-1].finished:
            parts.append([])
        parts[-1].append(from_json(line, _Message))
    return parts


def _answer(
    messages: list[_Message], printed: str, reply_type: type[R], result: ProcessResult, seconds: int
) -> Answer[R]:
    said: dict[str, object] = {}
    steps: list[TestStep] = []
    running = None
    # Secrets go first, since the cut could part one from its name.
    output = without_credentials(_COLOUR.sub("", printed[-2 * _OUTPUT_KEPT :]))[-_OUTPUT_KEPT:].strip()
    for message in messages:
        said |= message.reply
        running = message.started or running
        if message.step:
            failed = message.step.outcome == "fail"
            steps.append(replace(message.step, output=output) if failed else message.step)
            running = None
    reply = msgspec.convert(said, reply_type)
    if messages and messages[-1].finished:
        return Answer(reply, tuple(steps), output=output, finished=True)

    timed_out = result.status is None and not result.flooded
    ending = f"did not return within {seconds} s" if timed_out else result.abnormal_end
    if running:
        detail = f"{running.name} {ending or 'ended the process'}"
        struck = TestStep(
            running.name,
            "fail",
            detail,
            gpu=running.gpu,
            output=output,
            on_gpu=running.on_gpu,
            timed_out=timed_out,
        )
        return Answer(
            reply,
            (*steps, struck),
            output=output,
            crashed=result.crashed,
            timed_out=timed_out,
            killed=result.killed,
        )
    last_line = output.rpartition("\n")[2]
    broke = f"{ending or 'gave no answer'}: {last_line}".rstrip(": ")
    return Answer(reply, tuple(steps), broke, output, crashed=result.crashed, timed_out=timed_out)
