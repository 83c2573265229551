"""How long `install` takes for a wheel beside torch, against the installer alone and a full check."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from uv import find_uv_bin

from benchmarks.search import TORCH, timed

ADD_ON, RELEASE = "torchvision", "0.21.0"
RUNS = 5


def uv(*words):
    started = time.perf_counter()
    subprocess.run([find_uv_bin(), *words, "-q"], check=True)
    return time.perf_counter() - started


def measure(prefix):
    install = timed(prefix, "install", ADD_ON, "--yes", "--build")
    check = timed(prefix, "check", "--build")
    timed(prefix, "undo", "--yes")
    installer = uv("pip", "install", "--python", prefix, f"{ADD_ON}=={RELEASE}")
    uv("pip", "uninstall", "--python", prefix, ADD_ON, "pillow")
    return install, installer, check


def main():
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "env")
        uv("venv", "--python", sys.executable, prefix)
        uv("pip", "install", "--compile-bytecode", "--python", prefix, TORCH, "numpy")
        measure(prefix)  # warms the cache
        runs = [measure(prefix) for _ in range(RUNS)]
    install, installer, check = map(statistics.median, zip(*runs, strict=True))
    print(f"{ADD_ON} beside {TORCH}, with uv: median of {RUNS}")
    for name, seconds in {"uv pip install": installer, "check --build": check, "install": install}.items():
        print(f"  {name:20}{seconds:6.2f} s")
    print(f"  That is the installer's time plus {(install - installer) / check:.2f} checks")
