"""A quick check of torch, by this checkout and by the earlier revisions that `--against` names.

A change of a few in a hundred is less than one run's noise. So each round runs all of them in a new order,
and the figure is the median of the rounds' ratios.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.peers import NO_NETWORK, PATIENTS, install
from benchmarks.timing import seconds_of

CHECKOUT = Path(__file__).parents[1]
ROUNDS = 200


def source_of(revision, folder):
    subprocess.run(["git", "clone", "-q", "--no-checkout", CHECKOUT, folder], check=True)
    commit = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "--verify", revision], text=True)
    subprocess.run(["git", "-C", folder, "checkout", "-q", commit.strip()], check=True)
    return folder


def median_and_interval(ratios):
    """Return the median, and the two order statistics that enclose it with 95% confidence."""
    ratios = sorted(ratios)
    outside = int((len(ratios) - 1.96 * len(ratios) ** 0.5) / 2)
    return statistics.median(ratios), ratios[outside], ratios[-1 - outside]


def main(*options):
    parser = argparse.ArgumentParser(prog="revisions")
    parser.add_argument("--against", nargs="+", default=["HEAD"], metavar="REVISION")
    revisions = parser.parse_args(options).against
    with tempfile.TemporaryDirectory() as name:
        patient, empty = Path(name, "torch"), Path(name, "empty")
        empty.mkdir()
        sources = {"this checkout": CHECKOUT}
        for number, revision in enumerate(revisions):
            sources[revision] = source_of(revision, Path(name, f"source-{number}"))
        commands = {}
        for number, (label, source) in enumerate(sources.items()):
            prefix = Path(name, f"doctor-{number}")
            install(prefix, "--reinstall-package", "cudadoctor", source)
            commands[label] = [prefix / "bin/cudadoctor", "check", "--build", "--quick", "--env", patient]
        install(patient, *PATIENTS["torch"])
        times = {label: [] for label in commands}
        order = random.Random(0)
        for _ in range(ROUNDS + 1):
            for label in order.sample(list(commands), len(commands)):
                times[label].append(seconds_of([*NO_NETWORK, *commands[label]], cwd=empty))
    ours, *earlier = (seconds[1:] for seconds in times.values())  # the first round warms the caches
    print(f"median of {ROUNDS}, then this checkout's ratio to it, with the 95% interval")
    print(f"  {'this checkout':16}{statistics.median(ours):7.3f} s")
    for revision, theirs in zip(list(times)[1:], earlier, strict=True):
        ratio, low, high = median_and_interval(new / old for new, old in zip(ours, theirs, strict=True))
        print(f"  {revision:16}{statistics.median(theirs):7.3f} s{ratio:7.3f} × ({low:.3f} to {high:.3f})")
