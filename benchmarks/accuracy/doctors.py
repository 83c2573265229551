"""Run the doctors on a case, keep what they said, and mark it."""

import json
from dataclasses import dataclass

from benchmarks.accuracy import damage, scoring
from benchmarks.accuracy.cases import Case

# env-doctor examines the interpreter that runs it. Its folder goes last, so that it hides nothing there.
PEER = "import sys; sys.path.append(sys.argv.pop(1)); from env_doctor.cli import main; main()"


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
    found = scoring.alarms(report)
    said = "{severity} [{rule}] {message}".format(**found[0]) if found else "no error or warning"
    if not case.names:
        return Mark(case, mode, not found, said)
    explained = case.kind in damage.KINDS
    right = scoring.named_first(report, case.names, case.patient.prefix, explained=explained)
    return Mark(case, mode, right, said)


def env_doctor(store, case):
    """Return env-doctor's mark.

    Any complaint may give the name, and one about another package is no alarm.
    """
    done = case.patient.run("python", "-c", PEER, store.unpacked("env-doctor", "env-doctor"), "check")
    store.path("answers", f"{case.name}.env-doctor.txt").write_text(done.stdout + done.stderr)
    names = case.names or case.install.names
    complaints = scoring.complaints(done.stdout, after=3 if case.names else 0)
    named = scoring.gives_name(complaints, names, case.patient.prefix)
    return Mark(case, "env-doctor", named == bool(case.names), "")
