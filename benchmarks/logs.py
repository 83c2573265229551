"""`explain` on ten times the log."""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import DOCTOR, footprint, medians

ERROR = "ImportError: libcudnn.so.9: cannot open shared object file: No such file or directory\n"
RUNS = 3


def write_log(path, megabytes):
    """Write a training loop's lines, of which one in five is unlike any other."""
    chance = random.Random(0)
    with path.open("w") as log:
        while log.tell() < megabytes * 10**6:
            for step in range(1000):
                stamp = f"2026-01-02T03:04:{chance.random() * 60:09.6f}Z [rank{step % 8}]"
                rest = f"saved shard {chance.getrandbits(96):x}" if step % 5 == 0 else "on cuda:0"
                log.write(f"{stamp} \x1b[32mstep {step}\x1b[0m loss={chance.random():.5f} {rest}\n")
        log.write(ERROR)
    return path


def main():
    words = ["explain", "--env", sys.prefix, "-"]
    with tempfile.TemporaryDirectory() as folder:
        logs = {size: write_log(Path(folder, f"{size}.log"), size) for size in (10, 100)}
        times = medians({size: ([DOCTOR, *words], log) for size, log in logs.items()}, RUNS)
        print(f"  10 MB {times[10]:.2f} s, 100 MB {times[100]:.2f} s: {times[100] / times[10]:.1f} ×")
        with logs[100].open() as log:
            print("  100 MB:", footprint(*words, stdin=log))
