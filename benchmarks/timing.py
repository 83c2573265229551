"""Time whole commands, interleaved so that a change in the machine's load hits them all alike."""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

DOCTOR = str(Path(sys.executable).with_name("cudadoctor"))
# Runs the command line in this process, then reports on the process itself, without its children.
MEASURED = """
import atexit, re, sys
from cudadoctor.cli import main
def report():
    memory = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
    read = int(re.search(r"rchar: (\\d+)", open("/proc/self/io").read())[1]) / 2**20
    print(f"{memory:.0f} MB of memory, {read:.1f} MB read with its children", file=sys.stderr)
atexit.register(report)
main()
"""


def cpu_seconds():
    """Return the CPU time of the children that have ended. The machine's load hardly changes it."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(command, clock=time.perf_counter, **options):
    """Time one run. The command may come with its stdin."""
    words, stdin = command if isinstance(command, tuple) else (command, "/dev/null")
    with open(stdin) as source:
        started = clock()
        done = subprocess.run(words, stdin=source, capture_output=True, **options)
        seconds = clock() - started
    if any(Path(word).name == "cudadoctor" for word in words) and done.returncode == 2:
        raise SystemExit(done.stderr.decode())
    return seconds


def medians(commands, runs, clock=time.perf_counter, **options):
    """Return median seconds by name, after a run to warm the caches."""
    times = {name: [] for name in commands}
    for _ in range(runs + 1):
        for name, command in commands.items():
            times[name].append(seconds_of(command, clock, **options))
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def footprint(*arguments, wrapper=(), **options):
    command = [*wrapper, sys.executable, "-c", MEASURED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options).stderr.splitlines()[-1]
