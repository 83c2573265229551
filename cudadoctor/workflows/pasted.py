"""Judge the environment that pasted text shows. Nothing in it is run, and nothing of this machine counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from cudadoctor.catalog import load_cuda_tables, load_rules
from cudadoctor.catalog.on_demand import load_messages, load_pasted_tables
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.pasted import driver_of, gpu_of, pasted_facts, platform_of, with_likely_addons
from cudadoctor.distributions.locks.selections import judged_names
from cudadoctor.errors import DoctorError
from cudadoctor.model.actions import NoKnownBuild, RuleAdvice
from cudadoctor.model.explanations import Explanation
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.roles import frameworks_named, purposes_named
from cudadoctor.model.findings import Diagnosis, Finding
from cudadoctor.model.options import Options
from cudadoctor.model.pasted import MAX_CHARACTERS, PLACE, Answer, Shown
from cudadoctor.model.plans import Remedies, Step
from cudadoctor.own_secrets import own_secrets
from cudadoctor.repair import planner
from cudadoctor.repair.planner.sources import with_makers_builds
from cudadoctor.views.explain import explain_log
from cudadoctor.views.pasted_causes import question, wants_gpu, weighed
from cudadoctor.views.pasted_statements import one_environment, statements_in

_NO_GPU_FOR_TORCH = b"torch.cuda.is_available() is False"
_ON_A_MAC = b"CUDA on macOS"


def check_text(path: str, text: str, options: Options, judge: Callable[[Facts], Diagnosis]) -> Answer:
    name = "standard input" if path == "-" else path
    if len(text) > MAX_CHARACTERS:
        raise DoctorError(
            f"{name}: larger than {MAX_CHARACTERS >> 20} MiB, which is the limit for pasted text"
        )
    for purpose in purposes_named(options.check_for):
        raise DoctorError(f"--for {purpose} examines installed compilers, which pasted text does not show")
    answer = answer_to(shown_in(text), _explained(text.encode(errors="replace"), options), options, judge)
    if not (shows_environment(answer) or answer.explanation.faults or answer.explanation.advice):
        raise DoctorError(
            f"{name}: nothing to judge: no snapshot, GPU package, driver or CUDA error; "
            "ask for the output of `python -m torch.utils.collect_env`"
        )
    return answer


def shown_in(text: str) -> Shown:
    tables = load_cuda_tables("linux")
    return one_environment(
        statements_in(text, load_pasted_tables()),
        judged_names(tables),
        lambda statement: getattr(gpu_of(statement, tables), "capability", None),
    )


def shows_environment(answer: Answer) -> bool:
    reported = [*answer.shown.all("driver"), *answer.shown.all("driver_cuda"), *answer.shown.all("gpu")]
    return bool(answer.diagnosis.facts.frameworks) or any(not statement.loose for statement in reported)


def answer_to(
    shown: Shown, explanation: Explanation, options: Options, judge: Callable[[Facts], Diagnosis]
) -> Answer:
    facts = _facts(shown, options)
    families = {cause.family for cause in explanation.faults}
    if not (options.gpu or "gpu-unsupported" in families):  # an older card may only drive the screen
        facts = replace(facts, driver=replace(facts.driver, gpus=facts.driver.gpus[:1]))
    is_wanted = options.build or wants_gpu(shown, facts, explanation)
    if shown.value("system") == "Darwin" and any(one.family == "wrong-build" for one in explanation.faults):
        explanation = replace(_explained(_ON_A_MAC, options), errors=explanation.errors)
    elif is_wanted and shown.value("available") == "no" and not explanation.faults:
        explanation = replace(explanation, causes=_explained(_NO_GPU_FOR_TORCH, options).causes)
    # Beside another package's GPU build, a CPU-only one counts where the text complains of it.
    lines = " ".join(cause.line.lower() for cause in explanation.faults)
    named = [one.name for one in facts.frameworks if one.module and one.module in lines]
    asked = frameworks_named(options.check_for, facts.frameworks)
    diagnosis = judge(replace(facts, check_for=(*asked, *named)))

    # The notes are about images and locks. Where torch is seen on the GPU, its driver has a way to run it.
    dropped = set() if is_wanted else {"cpu-build"}
    if shown.value("available") == "yes" and "driver-too-old" not in families and not options.driver:
        dropped.add("driver-too-old")
    findings = [
        finding
        for finding in diagnosis.findings
        if finding.severity != "info" and dropped.isdisjoint((finding.rule, finding.caused_by))
    ]
    diagnosis = replace(diagnosis, findings=tuple(findings), gaps=())
    explanation = weighed(
        explanation, shown, diagnosis, load_pasted_tables(), load_cuda_tables(platform_of(shown))
    )
    return Answer(
        shown, diagnosis, explanation, _remedies(shown, diagnosis), question(shown, diagnosis, explanation)
    )


def _explained(log: bytes, options: Options) -> Explanation:
    return explain_log([log], load_rules(options.rules, options.ignore), load_messages(), own_secrets())


def _facts(shown: Shown, options: Options) -> Facts:
    """--driver and --gpu take the place of the text's own."""
    tables = load_cuda_tables(platform_of(shown))
    own = driver_of(shown, tables, load_pasted_tables())
    declared = declared_driver(options.driver, options.gpu, tables)
    driver = replace(declared if options.driver else own, gpus=declared.gpus or own.gpus)
    return pasted_facts(shown, driver, tables, load_pasted_tables())


def _remedies(shown: Shown, diagnosis: Diagnosis) -> Remedies:
    """The steps for installed packages, which unlike a lock's have commands."""
    tables = load_cuda_tables(platform_of(shown))
    if not shown.value("system"):
        tables = with_makers_builds(tables)  # they serve Windows too
    facts = with_likely_addons(replace(diagnosis.facts, lock=False), shown, tables, load_pasted_tables())
    # `fix` moves no package for a warning. A reply only advises, so one command can move all the add-ons.
    to_plan = {
        one: replace(one, severity="error") if one.rule == "addon-version-mismatch" else one
        for one in diagnosis.findings
    }
    planned = planner.remedies(replace(diagnosis, facts=facts, findings=tuple(to_plan.values())), tables)
    remedies: dict[Finding, Sequence[Step]] = {}
    for root in diagnosis.roots:
        steps = planned[to_plan[root]]
        # Anyone can write the text, and a reply must not tell people to install a name that it made up.
        if facts.framework(root.subject) and not (
            tables.framework(root.subject) or tables.source_of(root.subject)
        ):
            steps = [Step(NoKnownBuild(root.subject), (root.key,))]
        remedies[root] = (*map(_to_send, steps), *_advice(root, steps))
    return remedies


def _to_send(step: Step) -> Step:
    """Return it with a command for the active environment."""
    words = tuple(word for word in step.command or () if word not in ("--prefix", PLACE))
    return replace(step, command=words or None)


def _advice(root: Finding, steps: Sequence[Step]) -> list[Step]:
    """The rule's own words, where the tables have no build to offer."""
    if not any(isinstance(step.action, NoKnownBuild) for step in steps):
        return []
    given = [step.action for step in steps]
    texts = [goal.text for goal in root.goals if goal.text] or [load_messages().summaries.get(root.rule, "")]
    advice = map(RuleAdvice, filter(None, texts))
    return [Step(action, (root.key,)) for action in advice if action not in given]
