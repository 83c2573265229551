"""Run the doctors on a case, keep what they said, and mark whether it is right."""

import json
import re
from dataclasses import dataclass

from benchmarks.regression import damage
from benchmarks.regression.cases import Case

# env-doctor examines the interpreter that runs it. Its folder goes last, so that it hides nothing there.
PEER = "import sys; sys.path.append(sys.argv.pop(1)); from env_doctor.cli import main; main()"


def alarms(report):
    return [f for f in report["findings"] if f["severity"] != "info" and not f.get("caused_by")]


def gives_name(text, names, prefix):
    """Return whether the text has a name whole: `torch` is not in `torchvision`, `torch-ema` or a path."""
    text = text.replace(str(prefix), "")
    patterns = ("[-_]".join(map(re.escape, re.split("[-_]", name))) for name in names)
    return any(re.search(rf"(?<![\w-]){pattern}(?![\w-])", text, re.IGNORECASE) for pattern in patterns)


def named_first(report, names, prefix, *, explained):
    if not (found := alarms(report)) or (explained and found[0]["family"] == "unexplained"):
        return False
    return gives_name("\n".join([found[0]["message"], *found[0]["evidence"]]), names, prefix)


def complaints(text, after):
    """Return the lines that env-doctor marks as a problem, each with so many lines after it."""
    lines = text.splitlines()
    marked = [at for at, line in enumerate(lines) if re.search("❌|⚠", line)]
    return "\n".join(line for at in marked for line in lines[at : at + 1 + after])


@dataclass(frozen=True)
class Mark:
    case: Case
    mode: str
    right: bool
    said: str


def cudadoctor(store, command, case):
    modes = ["full"] if case.names else ["full", "quick"]
    return [_check(store, command, case, mode) for mode in modes]


def _check(store, command, case, mode):
    quick = ["--quick"] if mode == "quick" else []
    done = case.patient.run(*command, "check", "--build", "--format", "json", *quick)
    store.path("answers", f"{case.name}.{mode}.json").write_text(done.stdout)
    try:
        report = json.loads(done.stdout)
    except ValueError:
        return Mark(case, mode, False, f"exit {done.returncode}: {done.stderr.strip()[-200:]}")
    found = alarms(report)
    said = "{severity} [{rule}] {message}".format(**found[0]) if found else "no error or warning"
    if not case.names:
        return Mark(case, mode, not found, said)
    explained = case.kind in damage.KINDS
    right = named_first(report, case.names, case.patient.prefix, explained=explained)
    return Mark(case, mode, right, said)


def env_doctor(store, case):
    """Return env-doctor's mark.

    Any complaint may give the name, and one about another package is no alarm.
    """
    done = case.patient.run("python", "-c", PEER, store.unpacked("env-doctor", "env-doctor"), "check")
    store.path("answers", f"{case.name}.env-doctor.txt").write_text(done.stdout + done.stderr)
    names = case.names or case.install.names
    said = complaints(done.stdout, after=3 if case.names else 0)
    named = gives_name(said, names, case.patient.prefix)
    return Mark(case, "env-doctor", named == bool(case.names), "")
