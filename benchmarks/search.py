"""How long `fix` takes to find and apply the release of an add-on that fits torch, with a warm cache."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

from benchmarks.timing import DOCTOR

TORCH, ADD_ON = "torch==2.6.0", "xformers==0.0.28.post3"
RUNS = 9
ERROR_FOUND = 1


def mismatched_environment(prefix):
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, prefix], check=True)
    install = [find_uv_bin(), "pip", "install", "-q", "--compile-bytecode", "--python", prefix]
    subprocess.run([*install, TORCH, "numpy"], check=True)
    subprocess.run([*install, "--no-deps", ADD_ON], check=True)


def timed(prefix, *words, status=0):
    path = os.pathsep.join([os.path.dirname(find_uv_bin()), os.environ["PATH"]])
    started = time.perf_counter()
    done = subprocess.run(
        [DOCTOR, *words, "--env", prefix], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    if done.returncode != status:
        said = done.stdout + done.stderr
        raise SystemExit(f"{said}\n`{' '.join(words)}` exited with {done.returncode}, and not with {status}.")
    return time.perf_counter() - started


def measure(prefix):
    check = timed(prefix, "check", "--build", status=ERROR_FOUND)
    fix = timed(prefix, "fix", "--yes", "--build")
    if not any(prefix.glob(f"lib/*/site-packages/{TORCH.replace('==', '-')}.dist-info")):
        raise SystemExit("fix moved torch, where a release of the add-on is the smaller change.")
    timed(prefix, "undo", "--yes")
    return check, fix


def main():
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "env")
        mismatched_environment(prefix)
        measure(prefix)  # warms the cache
        runs = [measure(prefix) for _ in range(RUNS)]
    check, fix = map(statistics.median, zip(*runs, strict=True))
    ratios = [fix / check for check, fix in runs]
    print(f"{ADD_ON} beside {TORCH}, with uv: median of {RUNS}")
    print(f"  {'check --build':20}{check:6.2f} s")
    print(f"  {'fix --yes --build':20}{fix:6.2f} s{fix / check:7.2f} ×")
    print(f"  The single runs range from {min(ratios):.2f} to {max(ratios):.2f} ×")
