"""The answer of `resolve`: as text, as JSON, and as pinned requirements."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.distributions.requirements import Dependency
from cudadoctor.expressions.templates import listed
from cudadoctor.model.loosened import Loosened, MovedPin
from cudadoctor.model.plans import Fault
from cudadoctor.model.repairs import Resolution
from cudadoctor.report.diagnosis import finding_lines, heading_lines
from cudadoctor.report.json_output import SCHEMA, Document
from cudadoctor.report.plan import command_lines, size_text
from cudadoctor.report.steps import description, reason_text
from cudadoctor.report.summary import unknowns
from cudadoctor.report.terminal import Line, paragraph, printable, wrapped

_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def resolution_lines(
    resolution: Resolution, loosened: Loosened | None = None, *, could_loosen: bool = False
) -> Iterator[Line]:
    diagnosis = resolution.diagnosis
    facts = diagnosis.facts
    yield from (*heading_lines(facts), [])
    if not resolution.fits:
        yield [("Nothing fits.", "bold red")]
        for part in _obstacle(resolution).split("\n"):
            yield from paragraph(part)
        if resolution.lowest_driver:
            yield [f"The lowest driver that would do is {resolution.lowest_driver}."]
    builds = {framework.package.name: framework.cuda for framework in facts.frameworks if framework.cuda}
    has_moved = bool(loosened and loosened.moves)
    if loosened and has_moved:
        yield from move_lines(loosened)
    for package in () if has_moved else resolution.wanted:
        yield [
            "  ",
            (package.label, "bold"),
            (f"  CUDA {builds[package.name]}" if package.name in builds else "", "dim"),
        ]
    reasons = [] if has_moved else _reasons(resolution)
    notes = [*_notes(resolution), *_notes_on_pins(resolution, loosened, could_loosen)]
    if reasons:
        yield from ([], ["Why nothing newer:"])
    for reason in reasons:
        first, *rest = wrapped(reason, 4)
        yield from (["  - " + first], *(["    " + line] for line in rest))
    if notes:
        yield []
    for note in notes:
        yield from paragraph(note)
    if not resolution.fits:
        return
    yield []
    for finding in diagnosis.roots:
        if finding.severity == "warning" or finding.rule == "image-driver":
            yield from finding_lines(finding)
    size = f", {size_text(resolution.download)} to download" if resolution.download else ""
    if facts.packages or not resolution.steps:
        yield [
            f"{len(facts.packages)} packages{size}." if resolution.steps else "There is nothing to install."
        ]
    if resolution.steps:
        yield [("This is judged from the index alone. Run `cudadoctor check` after the install.", "dim")]
    for step in resolution.steps:
        yield [f"{description(step)}:" if step.command else description(step)]
        yield from command_lines(step, facts.environment.platform)


def move_lines(loosened: Loosened) -> Iterator[Line]:
    count = len(loosened.moves)
    yield [(f"It fits once {count} {'pins have' if count > 1 else 'pin has'} moved.", "bold")]
    for move in loosened.moves:
        yield [f"  {move.old} → {move.new or 'removed'}"]
        yield from paragraph(_why_it_moves(move), 6)
    if loosened.diff:
        yield []
    for line in loosened.diff:
        yield [(line, _DIFF_STYLES.get(line[:1], ""))]


def resolution_document(
    resolution: Resolution, loosened: Loosened | None = None, *, could_loosen: bool = False
) -> Document:
    packages = resolution.diagnosis.facts.packages if resolution.fits else ()
    return {
        "schema": SCHEMA,
        "fits": resolution.fits,
        "packages": [
            {
                "manager": package.manager,
                "name": package.name,
                "version": package.version,
                "wanted": package in resolution.wanted,
            }
            for package in packages
        ],
        "reasons": _reasons(resolution),
        "obstacle": None if resolution.fits else _obstacle(resolution),
        "lowest_driver": resolution.lowest_driver,
        "download": resolution.download,
        "commands": [step.command for step in resolution.steps if step.command],
        "notes": [*_notes(resolution), *_notes_on_pins(resolution, loosened, could_loosen)],
        "moved": [
            {
                "name": move.name,
                "old": move.old,
                "new": move.new,
                "file": move.file,
                "reason": _why_it_moves(move),
            }
            for move in (loosened.moves if loosened else ())
        ],
        "diff": "".join(f"{printable(line)}\n" for line in (loosened.diff if loosened else ())),
    }


def pinned_requirements(resolution: Resolution) -> str:
    return "".join(f"{printable(line)}\n" for line in resolution.requirements)


def _reasons(resolution: Resolution) -> list[str]:
    sentences = []
    for passed in resolution.passed_over:
        text = (
            passed.reason.finding.message if isinstance(passed.reason, Fault) else reason_text(passed.reason)
        )
        later = f" No later {passed.package}, up to {passed.up_to}, fits either." if passed.up_to else ""
        sentences.append(text + later)
    return sentences


def _obstacle(resolution: Resolution) -> str:
    if resolution.refusal is not None:
        return f"These requirements cannot be met together.\n{resolution.refusal}"
    first = Dependency(resolution.culprits[0] if resolution.culprits else "")
    faulty = resolution.diagnosis.facts.framework(resolution.diagnosis.errors[0].subject)
    # Where the faulty package has an exact pin of its own, what requires it is not to blame.
    is_alone = faulty and first.name == faulty.package.name and first.specifier.startswith("==")
    culprits = first.text if is_alone else " with ".join(resolution.culprits) or "The set"
    return f"{culprits} rules it out. {resolution.diagnosis.errors[0].message}"


def _why_it_moves(move: MovedPin) -> str:
    if move.conflicts:
        return f"It cannot be installed beside the {', '.join(move.conflicts)} that fits."
    refusal = " ".join((move.refusal or "").split())
    return move.fault or refusal.rpartition("cause: ")[2] or "Nothing shows that it fits."


def _notes_on_pins(resolution: Resolution, loosened: Loosened | None, could_loosen: bool) -> Iterator[str]:
    if could_loosen and not resolution.fits:
        yield "Add --loosen to see which pins would have to move, and how far."
    if loosened is None:
        return
    doubts = unknowns(resolution.diagnosis) if resolution.fits else []
    if not resolution.fits:
        yield "No move of the pins helps, for this Python and on this index."
    elif not loosened.moves:
        yield "No pin is known to be at fault." if doubts else "No pin has to move."
    yield from doubts
    for move in loosened.moves:
        if move.build:
            yield f"{move.name} fits in the build {move.build}. The pin alone may get another."
    for file in loosened.hashed_files:
        yield f"The moved pins have lost their hashes. Generate {file} again with the tool that wrote it."


def _notes(resolution: Resolution) -> Iterator[str]:
    yield from resolution.about_sources
    if resolution.kept:
        labels = ", ".join(package.label for package in resolution.kept)
        yield f"What works here stays: {labels}. To replace one, ask for another version of it."
    for file, number in resolution.skipped_lines:
        yield f"{file}:{number} is left out, since it names no package of an index."
    for file, extras in resolution.skipped_extras:
        yield f"The extras of {file} are left out: {', '.join(extras)}. Name their packages too."
    for old, new in resolution.replaced:
        yield f"{new} takes the place of {old}, to use the GPU."
    for index in dict.fromkeys(index for _, index in resolution.indexes):
        names = listed([name for name, own in resolution.indexes if own == index])
        yield (
            f"For this platform, only {index} has the CUDA builds of {names}. "
            "They are known from the makers' published list, and that index was not asked."
        )
    if resolution.namesake:
        yield "{} is its namesake for CUDA {}.".format(*resolution.namesake)
    for build in resolution.makers_builds:
        yield (
            f"{build.index} has a build of {build.framework} that would fit, up to {build.version}. "
            "That index was not asked."
        )
