"""Ten times the packages, and ten times the path entries."""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import DOCTOR, footprint, medians

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.environments import Venv
from support.frameworks import add_torch

RUNS = 5


def crowded(prefix, count):
    """Return the check of a new environment whose packages have 100 files, a library and five needs each."""
    env = Venv(prefix)
    add_torch(env)
    library = env.library("sample.so")
    for number in range(count):
        info = env.record(f"p{number}", "1.0", [], [f"p{(number + step) % count}>=1" for step in range(1, 6)])
        (env.site / f"p{number}.so").hardlink_to(library)
        rows = [f"p{number}/module{n}.py,sha256={'x' * 43},1000\n" for n in range(99)]
        (info / "RECORD").write_text("".join([*rows, f"p{number}.so,,\n"]))
    return [DOCTOR, "check", "--build", "--quick", "--env", str(prefix)]


def long_path(folder, count):
    entries = [folder / f"entry{number}" for number in range(count)]
    for entry in entries:
        entry.mkdir(exist_ok=True)
    return ["env", f"LD_LIBRARY_PATH={':'.join(map(str, entries))}"]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few, many = crowded(folder / "few", 300), crowded(folder / "many", 3000)
        commands = {"300 packages": few, "3,000 packages": many}
        commands |= {f"{count} path entries": [*long_path(folder, count), *few] for count in (50, 500)}
        times = list(medians(commands, RUNS).items())
        for (small, before), (large, after) in (times[:2], times[2:]):
            print(f"  {small} {before:.2f} s, {large} {after:.2f} s: {after / before:.1f} ×")
        print("  3,000 packages:", footprint(*many[1:]))
