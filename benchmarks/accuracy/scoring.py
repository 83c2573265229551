"""Ask the library, then `check`, then `fix`, then the library again."""

import json
import time
from dataclasses import replace

from benchmarks.accuracy.recipes import run_steps
from benchmarks.regression.doctors import alarms, gives_name
from benchmarks.regression.store import BuildError

# Some libraries crash as Python ends, which says nothing about their use.
ENDING = '\nprint("\\nPROOF HOLDS", flush=True)\n__import__("os")._exit(0)\n'


def ask_library(store, recipe, patient):
    """Return whether the library works, and what it printed."""
    script = store.path("proofs", f"proof-{recipe.name}.py")
    script.write_text(recipe.proof + ENDING)
    done = patient.run("python", script)
    return "PROOF HOLDS" in done.stdout, done.stdout + done.stderr


def confirm(store, recipe, patient):
    """Raise unless the library fails as the report says, or works where the install is healthy."""
    works, said = ask_library(store, recipe, patient)
    if works == bool(recipe.address) or recipe.fails_with not in said:
        raise BuildError(f"the proof does not go as the recipe says: {said[-1500:]}")


def confirm_repair(store, recipe, patient):
    """Raise unless the library works after the recipe's own repair, and without the user's variables."""
    run_steps(recipe.repair, patient.prefix)
    works, said = ask_library(store, recipe, replace(patient, variables={}))
    if not works:
        raise BuildError(f"the proof still fails after the recipe's repair: {said[-1500:]}")


def is_named(report, names, prefix):
    found = alarms(report)
    if not found or found[0]["family"] == "unexplained":
        return False
    text = "\n".join([found[0]["message"], *found[0]["evidence"]])
    return all(gives_name(text, name.split("|"), prefix) for name in names)


def score(store, command, recipe, patient):
    """Return the raw result of one recipe."""
    confirm(store, recipe, patient)
    options = ["--build", "--format", "json", *recipe.options]
    report = _answer(store, recipe, "check", patient.run(*command, "check", *options))
    result = {"name": recipe.name, "findings": _findings(report)}
    if not recipe.address:
        quick = _answer(store, recipe, "quick", patient.run(*command, "check", "--quick", *options))
        return result | {"quick": _findings(quick), "false_alarm": bool(alarms(report) or alarms(quick))}
    started = time.perf_counter()
    fixed = _answer(store, recipe, "fix", patient.run(*command, "fix", "--yes", *options, online=True))
    return result | {
        "named": is_named(report, recipe.names, patient.prefix),
        "fix": fixed["state"],
        "seconds": round(time.perf_counter() - started),
        "moves": [f"{move['name']} {move['old'] or '-'} > {move['new'] or '-'}" for move in fixed["moves"]],
        "repaired": ask_library(store, recipe, patient)[0],
    }


def _answer(store, recipe, label, done):
    store.path("answers", f"{recipe.name}.{label}.txt").write_text(done.stdout + done.stderr)
    try:
        return json.loads(done.stdout)
    except ValueError:
        failure = {"severity": "error", "family": "unexplained", "rule": "", "evidence": []}
        state = f"exit {done.returncode}"
        return {"findings": [failure | {"message": state}], "state": state, "moves": []}


def _findings(report):
    return [
        {key: found[key] for key in ("severity", "rule", "message", "evidence")} for found in alarms(report)
    ]
