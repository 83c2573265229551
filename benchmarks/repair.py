"""What a repair costs beyond its installer and its diagnoses, where torch itself is reinstalled."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from uv import find_uv_bin

from cudadoctor.apply.system import workspace
from cudadoctor.model.options import Options
from cudadoctor.model.repairs import FixOutcome
from cudadoctor.repair.fix import fix
from cudadoctor.repair.job import open_job
from cudadoctor.repair.undo import undo
from cudadoctor.workflows import check as workflow

PACKAGES = ("torch==2.5.1", "numpy<2.5")
RUNS = 9


class Agreeing:
    is_unattended = True

    def describe(self, step: object) -> str:
        return ""

    def progress(self, progress: object) -> None:
        pass

    def approves_plan(self, *_: object) -> bool:
        return True

    approves_moves = approves_undo = approves_plan


def damaged_environment(prefix: Path) -> None:
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, prefix], check=True)
    install = [find_uv_bin(), "pip", "install", "-q", "--compile-bytecode", "--python", prefix]
    subprocess.run([*install, *PACKAGES], check=True)
    next(prefix.glob("lib/*/site-packages/torch/lib/libc10_cuda.so")).unlink()


def timed(function: Callable[..., Any], seconds: Counter[str], name: str) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            seconds[name] += time.perf_counter() - start

    return wrapper


def measure(prefix: Path) -> Counter[str]:
    seconds: Counter[str] = Counter()
    check = timed(workflow.check, seconds, "diagnoses")

    def repair() -> FixOutcome:
        with open_job(Options(env=str(prefix), build=True), check, Agreeing()) as job:
            return fix(job)

    with patch.object(workspace, "run_holding_lock", timed(workspace.run_holding_lock, seconds, "installer")):
        outcome = timed(repair, seconds, "fix")()
    undone = timed(undo, seconds, "undo")(Options(env=str(prefix)), Agreeing())
    if (outcome.state, undone.state) != ("repaired", "restored"):
        raise SystemExit(f"fix: {outcome.state} {outcome.failures}; undo: {undone.state}")
    seconds["added"] = seconds["fix"] - seconds["installer"] - seconds["diagnoses"]
    return seconds


def main() -> None:
    path = os.pathsep.join([os.path.dirname(find_uv_bin()), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, PATH=path):
        damaged_environment(Path(folder, "env"))
        runs = [measure(Path(folder, "env")) for _ in range(RUNS)]
    median = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print(f"Reinstalling {PACKAGES[0]} with uv, median of {RUNS}")
    for name in ("fix", "installer", "diagnoses", "added", "undo"):
        print(f"  {name:10} {median[name]:6.2f} s  {median[name] / median['fix']:4.0%} of fix")
    print(f"  What fix adds takes {median['added'] / median['installer']:.2f} × the installer")


if __name__ == "__main__":
    main()
