"""How `diff` scales from 100 snapshots to 1,000. Ten times the snapshots may cost 12 times the time."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURE = Path(__file__).parent.parent / "tests/real_stacks/snapshots/torch-healthy.json.gz"
LIMIT = 12


def write_cluster(folder: Path, nodes: int) -> None:
    """Write snapshots of which no two are alike, and one in 50 is odd in a way of its own."""
    folder.mkdir()
    document = json.loads(gzip.decompress(FIXTURE.read_bytes()))
    for node in range(nodes):
        document["facts"]["variables"]["SLURM_JOB_ID"] = str(node)
        document["facts"]["driver"]["version"] = f"550.{node}" if node % 50 == 49 else "570.86.10"
        (folder / f"node{node}.json").write_text(json.dumps(document, indent=1))


def measure(folder: Path, nodes: int) -> float:
    """Return the CPU seconds of a whole `diff`."""
    command = [sys.executable, "-m", "cudadoctor", "diff", "--format", "json", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        groups = json.load(child.stdout)["groups"]
        usage = os.wait4(child.pid, 0)[2]
    assert len(groups) == nodes // 50 + 1, len(groups)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"diff of {nodes:>5} snapshots: {seconds:.2f} s of CPU, {usage.ru_maxrss // 1024} MB")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        seconds = []
        for nodes in (100, 1000):
            write_cluster(Path(scratch, str(nodes)), nodes)
            seconds.append(measure(Path(scratch, str(nodes)), nodes))
    ratio = seconds[1] / seconds[0]
    print(f"ten times the snapshots: {ratio:.1f} times the time (limit {LIMIT})")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
