"""Start a repair in another process, and kill it."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def start(patient, steps, action="fix", point=0, by="SIGKILL"):
    Path("case.pickle").write_bytes(pickle.dumps((patient.environment, steps)))
    command = [
        sys.executable,
        Path(__file__).with_name("repair_victim.py"),
        "case.pickle",
        action,
        str(point),
        by,
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def count_points(patient, steps, action="fix"):
    if action == "fix":  # the first one fills the installer's cache, and so asks the index more
        patient.fix(*steps)
        patient.undo()
    state, count = start(patient, steps, action).communicate()[0].split()
    assert state in ("repaired", "restored")
    return int(count)


def kill_once(doctor, reached, *, with_installer, by=signal.SIGKILL):
    """Signal the doctor as soon as its installer has `reached` some state of the files."""
    while not reached():
        assert doctor.poll() is None or reached(), "the repair ended before the point was reached"
    if with_installer:
        with suppress(OSError):
            for child in Path(f"/proc/{doctor.pid}/task/{doctor.pid}/children").read_text().split():
                os.killpg(int(child), signal.SIGKILL)
    doctor.send_signal(by)
    return doctor.communicate()[0]
