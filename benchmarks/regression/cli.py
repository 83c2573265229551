"""The regression suite's options, and its steps in order."""

import argparse
import random
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.regression import damage, doctors, locks, repairs, report
from benchmarks.regression.cases import SEED, cases
from benchmarks.regression.installs import installs
from benchmarks.regression.store import BuildError, Store
from benchmarks.timing import DOCTOR


def shared_options(name):
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks {name}")
    work = Path(tempfile.gettempdir(), "cudadoctor-accuracy")
    parser.add_argument("--work", type=Path, default=work, help="keeps environments, verdicts and answers")
    return parser


def _options(arguments):
    parser = shared_options("regression")
    add = parser.add_argument
    add("--cases", nargs="+", default=["*"], metavar="GLOB", help="such as 'torch-2024*' or '*+rival-*'")
    part = parser.add_mutually_exclusive_group().add_argument
    part("--seen", dest="parts", action="store_const", const=[False], help="leave out the held-out third")
    part("--held-out", dest="parts", action="store_const", const=[True], help="only the held-out third")
    add("--doctor", type=shlex.split, default=[DOCTOR], help="the command to score, by its full path")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--judge-only", action="store_true", help="build, judge and list the cases; run no doctor")
    instead("--repair", action="store_true", help="score fix and undo on the damaged cases, and not check")
    instead("--locks", action="store_true", help="compare the check of each install's lock with its own")
    add("--target", type=shlex.split, default=[], help="for --locks, such as '--driver 535 --gpu V100'")
    add("--sample", type=int, default=12, help="how many cases env-doctor gets")
    add("--workers", type=int, default=2)
    parser.set_defaults(parts=[False, True])
    return parser.parse_args(arguments)


def _cases_or_none(store, install):
    try:
        return cases(store, install)
    except BuildError as error:
        print(f"{install.name} is left out: {error}", file=sys.stderr)
        return []


def _repair(store, command, case):
    attempt = repairs.attempt(store, command, case)
    report.attempt(attempt)
    return attempt


def _compare_locks(store, options, chosen):
    with ThreadPoolExecutor(options.workers) as pool:
        extra = pool.map(partial(locks.extra_errors, store, options.doctor, options.target), chosen)
        report.locks(dict(zip(chosen, extra, strict=True)))


def main(*arguments):
    options = _options(arguments)
    store = Store(options.work)
    chosen = [
        install
        for install in installs()
        if install.held_out in options.parts
        and any(fnmatch(install.name, glob.partition("+")[0]) for glob in options.cases)
    ]
    if options.locks:
        _compare_locks(store, options, chosen)
        return
    with ThreadPoolExecutor(options.workers) as pool:
        by_install = list(pool.map(partial(_cases_or_none, store), chosen))
        judged = [c for c in chain(*by_install) if any(fnmatch(c.name, glob) for glob in options.cases)]
        if options.judge_only:
            print(*(f"{case.kind:12}{case.name}" for case in judged), sep="\n")
        report.census(judged)
        if options.repair:
            damaged = [case for case in judged if case.kind in damage.KINDS]
            report.repairs(list(pool.map(partial(_repair, store, options.doctor), damaged)))
        elif not options.judge_only:
            marks = list(chain(*pool.map(partial(doctors.cudadoctor, store, options.doctor), judged)))
            sample = random.Random(SEED).sample(judged, min(options.sample, len(judged)))
            marks += pool.map(partial(doctors.env_doctor, store), sample)
            report.wrong(marks)
            report.scores(marks)
    if not all(by_install):
        raise SystemExit("Some installs could not be built or judged.")
