"""From facts to findings. Pure: it reads no file and starts no process.

instances.py joins the facts into the things that rules are stated over. evaluation.py judges each rule on
each of them. folding.py puts consequences under their cause, and wording.py makes the findings.
"""

from __future__ import annotations

from collections.abc import Sequence

from cudadoctor.diagnose.evaluation import evaluate, example_outcome, prepare
from cudadoctor.diagnose.folding import explains, fold
from cudadoctor.diagnose.instances import instances_of
from cudadoctor.model.facts import Facts
from cudadoctor.model.findings import Diagnosis
from cudadoctor.model.rules import Rule
from cudadoctor.model.tables.cuda import CudaTables

__all__ = ["diagnose", "example_outcome", "prepare"]


def diagnose(
    facts: Facts, rules: Sequence[Rule], tables: CudaTables, ignored: Sequence[Rule] = ()
) -> Diagnosis:
    """A fault of an `ignored` rule is not reported, and neither is the live test that it makes fail."""
    instances = list(instances_of(facts, tables))
    checks, failures = evaluate(rules, instances)
    _, excused = evaluate(ignored, instances)
    for cause in excused:
        failures = [failure for failure in failures if not (failure.test and explains(cause, failure))]
    gaps = facts.gaps
    if facts.build and not facts.frameworks:
        gaps += (f"nothing in {facts.environment.prefix} could use a GPU; is it the right environment?",)
    return Diagnosis(facts, fold(failures), checks, gaps)
