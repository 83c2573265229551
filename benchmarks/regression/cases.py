"""Turn an install into judged cases: the plain one, and if it works, seeded damage that breaks it."""

import random
import re
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.regression import damage, judge
from benchmarks.regression.installs import Install
from benchmarks.regression.store import Patient, run

SEED = 12
DRAWS = 4  # of one kind, before it is given up for an install
MISSING = re.compile(r"([\w.+-]+\.so[\d.]*): cannot open shared|No module named '(\w+)")


@dataclass(frozen=True)
class Case:
    name: str
    install: Install
    kind: str  # a plain install's outcome, or a kind of damage
    patient: Patient
    names: list[str]  # the first finding must give one; with none, there must be no finding


def plain_patient(store, install):
    return Patient(store.environment(install), store.driver() if install.driver else None)


def cases(store, install):
    patient = plain_patient(store, install)
    verdict = judge.verdict(store, install.name, install, lambda: patient)
    names = []
    if verdict.outcome == judge.BROKEN:
        names = install.names + ["".join(found) for found in MISSING.findall(verdict.output)]
    plain = Case(install.name, install, verdict.outcome, patient, names)
    return [plain, *(_damaged(store, plain, verdict.loaded) if verdict.outcome == judge.WORKS else [])]


def _damaged(store, plain, loaded):
    held = damage.contents(plain.patient.prefix, loaded)
    chance = random.Random(f"{SEED} {plain.name}")
    # A deletion nearly always breaks something, so it comes last, or it would crowd out the rest.
    kinds = [*chance.sample(["older", "rival", "move"], 3), "delete"]
    wanted, found = chance.choice([1, 2, 2]), []
    for kind in kinds:
        if len(found) < wanted:
            choices = list(damage.KINDS[kind](store, plain.install, held))
            random.Random(f"{SEED} {plain.name} {kind}").shuffle(choices)
            tried = (_try(store, plain, kind, choice) for choice in choices[:DRAWS])
            if case := next(filter(None, tried), None):
                found.append(case)
    return found


def _try(store, plain, kind, choice):
    name = f"{plain.name}+{kind}-{choice.label}"
    make_patient = partial(_apply, store, name, plain.patient, choice)
    if judge.verdict(store, name, plain.install, make_patient).outcome == judge.BROKEN:
        return Case(name, plain.install, kind, make_patient(), choice.names)
    store.discard("damaged", name)
    return None


def _apply(store, name, patient, choice):
    def build(copy):
        run("cp", "-al", patient.prefix, copy)
        choice.change(copy)

    copy = store.folder("damaged", name, build) if choice.change else None
    return replace(patient, copy=copy, variables=choice.variables)
