"""Runs a repair, or an undo, that signals itself at its Nth change of a file.

Usage: repair_victim.py CASE.json fix|undo N SIGNAL. With N = 0 it runs to the end, and prints the count.
"""

import os
import signal
import sys
from pathlib import Path

import msgspec
from repair_harness import RepairTarget

from cudadoctor.apply.system.posix import treat_termination_as_interrupt
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.plans import Step

CHANGES = {"os.link", "os.remove", "os.rename", "os.rmdir", "subprocess.Popen"}
count = 0


def watch(event, arguments):
    global count
    # Clearing the scratch folder, by descriptor, would take most of the points.
    if event in CHANGES and (event == "subprocess.Popen" or os.path.isabs(arguments[0])):
        count += 1
        if count == int(sys.argv[3]):
            os.kill(os.getpid(), signal.Signals[sys.argv[4]])


environment, steps = msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=tuple[Environment, list[Step]])
# A late import would write its bytecode in the first run only, and so shift the points.
sys.dont_write_bytecode = True
signal.signal(signal.SIGINT, signal.default_int_handler)
treat_termination_as_interrupt()
sys.addaudithook(watch)
outcome = RepairTarget(environment).fix(*steps) if sys.argv[2] == "fix" else RepairTarget(environment).undo()
print(outcome.state, count)
