"""The options of the benchmark of public reports, and what it prints."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from benchmarks.accuracy import scoring
from benchmarks.accuracy.recipes import ROUNDS, built, recipes
from benchmarks.regression.cli import shared_options
from benchmarks.regression.store import BuildError, Store
from benchmarks.timing import DOCTOR


def _options(arguments):
    parser = shared_options("accuracy")
    add = parser.add_argument
    add("--rounds", nargs="+", type=Path, default=sorted(ROUNDS.glob("*.toml")), metavar="FILE")
    add("--cases", nargs="+", default=["*"], metavar="GLOB")
    add("--doctor", type=shlex.split, default=[DOCTOR], help="the command to score, by its full path")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--prove", action="store_true", help="try each proof and the recipe's repair; run no doctor")
    instead("--enter", action="store_true", help="build, keep, and write a script that enters the case")
    add("--save", type=Path, metavar="FILE", help="write the raw results here")
    add("--workers", type=int, default=2)
    return parser.parse_args(arguments)


def _run(store, options, recipe):
    try:
        with built(store, recipe, keep=options.enter) as patient:
            if options.enter:
                script = patient.prefix.with_name(f"{recipe.name}.sh")
                script.write_text(f'exec {shlex.join(patient.command(online=True))} "$@"\n')
                result = {"name": recipe.name, "enter": f"bash {script} COMMAND"}
            elif options.prove:
                scoring.confirm(store, recipe, patient)
                if recipe.address:
                    scoring.confirm_repair(store, recipe, patient)
                result = {"name": recipe.name, "proved": True}
            else:
                result = scoring.score(store, options.doctor, recipe, patient)
    except BuildError as error:
        print(f"{recipe.name} is left out: {error}", file=sys.stderr, flush=True)
        return None
    print(_line(result) + "\n", end="", flush=True)
    return result


def _line(result):
    plain = ", ".join(f"{key}: {value}" for key, value in result.items() if not isinstance(value, list))
    return "\n    ".join([plain, *(found["message"] for found in result.get("findings", [])[:1])])


def _totals(results):
    marks = {key: [r[key] for r in results if key in r] for key in ("named", "repaired", "false_alarm")}
    return ", ".join(f"{key} {sum(found)} of {len(found)}" for key, found in marks.items() if found)


def main(*arguments):
    options = _options(arguments)
    store, results = Store(options.work), []
    for path in options.rounds:
        chosen = [r for r in recipes(path) if any(fnmatch(r.name, glob) for glob in options.cases)]
        with ThreadPoolExecutor(options.workers) as pool:
            of_round = list(pool.map(partial(_run, store, options), chosen))
        if totals := _totals(list(filter(None, of_round))):
            print(f"{path.stem}: {totals}")
        results += of_round
    if options.save:
        text = json.dumps(list(filter(None, results)), indent=1, ensure_ascii=False)
        text = text.replace(str(store.root), "WORK").replace(str(Path.home()), "HOME")
        options.save.write_text(text + "\n")
    if not all(results):
        raise SystemExit("Some recipes could not be built or proved.")
