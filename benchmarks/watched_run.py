"""How much `run --diagnose` slows a running job, and what it adds to the start."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from benchmarks.timing import DOCTOR, medians

PAIRS = 9
# It times itself, so that the start is left out. A step is about a millisecond of Python. Each time is
# divided by that of the steps alone in the same run, which takes out the machine's changing speed.
JOB = """
import glob, os, sys, time
def watchers_cpu():
    threads = glob.glob(f"/proc/{os.getppid()}/task/*/schedstat") if sys.argv[3] == "True" else []
    return sum(int(open(path).read().split()[0]) for path in threads) / 1e9
def clocks():
    return time.perf_counter(), time.thread_time()
every, work_wall, work_cpu = int(sys.argv[1]), 0, 0
watcher, start = watchers_cpu(), clocks()
for step in range(2000):
    before = clocks()
    total = sum(n * n for n in range(20000))
    after = clocks()
    work_wall, work_cpu = work_wall + after[0] - before[0], work_cpu + after[1] - before[1]
    if step % every == 0:
        print(f"step {step} loss {total}", flush=True)
end, watcher = clocks(), watchers_cpu() - watcher
with open(sys.argv[2], "w") as result:
    print((end[0] - start[0]) / work_wall, (end[1] - start[1] + watcher) / work_cpu, file=result)
"""
WATCHED = [DOCTOR, "run", "--diagnose", "--env", sys.prefix, "--"]
CASES = {
    "a line every 100 steps, to a pipe": (100, os.pipe),
    "a line every step, to a pipe": (1, os.pipe),
    "a line every step, to a terminal": (1, os.openpty),
}


def drain(descriptor):
    with contextlib.suppress(OSError):
        while os.read(descriptor, 1 << 16):
            pass
    os.close(descriptor)


def job_times(is_watched, every, channel, result):
    """Return the time that the job took, and the CPU time of the job and the watcher together."""
    reader, writer = channel()
    threading.Thread(target=drain, args=[reader]).start()
    job = [sys.executable, "-c", JOB, str(every), result, str(is_watched)]
    subprocess.run(WATCHED * is_watched + job, stdout=writer, check=True)
    os.close(writer)
    return list(map(float, result.read_text().split()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, case in CASES.items():
            ratios = []
            for _ in range(PAIRS):
                plain, watched = (job_times(watch, *case, Path(folder, "times")) for watch in (False, True))
                ratios.append([ours / theirs for ours, theirs in zip(watched, plain, strict=True)])
            wall, cpu = map(statistics.median, zip(*ratios, strict=True))
            print(f"  {name}: {wall:.3f} × the time, {cpu:.3f} × the CPU time", flush=True)
    for count in (1, 50):
        starts = ["sh", "-c", f'for _ in $(seq {count}); do "$0" -c ""; done', sys.executable]
        times = medians({"plain": starts, "watched": WATCHED + starts}, 5)
        print(f"  starting {count} Python: {times['watched'] - times['plain']:.2f} s more")
