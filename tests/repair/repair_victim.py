"""Runs a repair, or an undo, that signals itself at its Nth change of a file.

Usage: repair_victim.py CASE.pickle fix|undo N SIGNAL. With N = 0 it runs to the end, and prints the count.
"""

import os
import pickle
import signal
import sys
from pathlib import Path

from repair_harness import RepairTarget

from cudadoctor.apply.system.posix import treat_termination_as_interrupt

CHANGES = {"os.link", "os.remove", "os.rename", "os.rmdir", "subprocess.Popen"}
count = 0


def is_outside_scratch(arguments):
    return os.path.isabs(arguments[0]) and not any("/scratch/" in str(path) for path in arguments[:2])


def watch(event, arguments):
    global count
    # Filling and clearing the scratch folder would take most of the points.
    if event in CHANGES and (event == "subprocess.Popen" or is_outside_scratch(arguments)):
        count += 1
        if count == int(sys.argv[3]):
            os.kill(os.getpid(), signal.Signals[sys.argv[4]])


environment, steps = pickle.loads(Path(sys.argv[1]).read_bytes())
# A late import would write its bytecode in the first run only, and so shift the points.
sys.dont_write_bytecode = True
treat_termination_as_interrupt()
sys.addaudithook(watch)
outcome = RepairTarget(environment).fix(*steps) if sys.argv[2] == "fix" else RepairTarget(environment).undo()
print(outcome.state, count)
