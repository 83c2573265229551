"""What the start-up hook adds to a Python that imports no GPU package."""

import os
import tempfile
import venv
from pathlib import Path

from benchmarks.timing import cpu_seconds, medians
from cudadoctor.discover.workers import locate
from cudadoctor.distributions.startup_hook import hook_files
from cudadoctor.model.facts.environment import Override, Preload, StartupHook, VariableChange

RUNS = 100
MOST_MS = 5


def add_hook(environment):
    """Write a hook as several repairs would leave it."""
    site = environment.site_packages[0]
    changes = [("set", "CUDA_HOME", site), ("prepend", "CPATH", site), ("drop", "PYTHONPATH", "/other")]
    names = ("cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nvrtc")
    preloads = [Preload("cupy", f"{site}/nvidia/{name}/lib", (f"lib{name}.so.12",)) for name in names]
    changes = tuple(VariableChange(*change) for change in changes)
    hook = StartupHook(tuple(map(Override, changes)), tuple(preloads), changes)
    for path, text in hook_files(environment, hook).items():
        Path(path).write_text(text)


def main():
    with tempfile.TemporaryDirectory() as folder:
        commands = {}
        for name in ("plain", "hooked"):
            venv.create(Path(folder, name), symlinks=True)
            commands[name] = [f"{folder}/{name}/bin/python", "-c", "pass"]
        add_hook(locate(f"{folder}/hooked").environment)
        times = medians(commands, RUNS, cpu_seconds, env=os.environ | {"PYTHONPATH": "/other"})
    plain, hooked = times["plain"] * 1000, times["hooked"] * 1000
    print(f"  python -c pass: {plain:.1f} ms of CPU; the hook adds {hooked - plain:.1f}")
    if hooked - plain >= MOST_MS:
        raise SystemExit(f"the hook may add less than {MOST_MS} ms")
