"""Clean up after the doctor. runner.py starts `main` in a Python of its own: `FOLDER [+GROUP | -GROUP]...`.

It waits for the end of its input, which comes with the doctor's end, however that comes about. It then kills
the process groups that were started (+) and did not end (-), and removes the folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

_TRIES, _PAUSE_SECONDS = 10, 0.1


def main(folder: str, *events: str) -> None:
    sys.stdin.read()
    for group, sign in {event[1:]: event[0] for event in events}.items():
        if sign == "+" and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(int(group), signal.SIGKILL)
    for _ in range(_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        # A dying child may still write, and an import may have left a folder read-only.
        time.sleep(_PAUSE_SECONDS)
        for inner, _, _ in os.walk(folder):
            with contextlib.suppress(OSError):
                os.chmod(inner, 0o700)
