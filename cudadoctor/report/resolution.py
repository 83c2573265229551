"""The answer of `resolve`: as text, as JSON, and as pinned requirements."""

from __future__ import annotations

from collections.abc import Iterator

from cudadoctor.model.plans import Fault
from cudadoctor.model.repairs import Resolution
from cudadoctor.report.diagnosis import finding_lines, heading_lines
from cudadoctor.report.json_output import SCHEMA, Document
from cudadoctor.report.plan import command_lines, size_text
from cudadoctor.report.steps import description, reason_text
from cudadoctor.report.terminal import Line, paragraph, printable, wrapped


def resolution_lines(resolution: Resolution) -> Iterator[Line]:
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
    for package in resolution.wanted:
        yield [
            "  ",
            (package.label, "bold"),
            (f"  CUDA {builds[package.name]}" if package.name in builds else "", "dim"),
        ]
    reasons, notes = _reasons(resolution), list(_notes(resolution))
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
    yield [f"{len(facts.packages)} packages{size}." if resolution.steps else "There is nothing to install."]
    for step in resolution.steps:
        yield [f"{description(step)}:" if step.command else description(step)]
        yield from command_lines(step, facts.environment.platform)
    yield [("This is judged from the index alone. Run `cudadoctor check` after the install.", "dim")]


def resolution_document(resolution: Resolution) -> Document:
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
        "notes": list(_notes(resolution)),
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
    culprits = " with ".join(resolution.culprits) or "The set"
    return f"{culprits} rules it out. {resolution.diagnosis.errors[0].message}"


def _notes(resolution: Resolution) -> Iterator[str]:
    if resolution.kept:
        labels = ", ".join(package.label for package in resolution.kept)
        yield f"What works here stays: {labels}. To replace one, ask for another version of it."
    for file, number in resolution.skipped_lines:
        yield f"{file}:{number} is left out, since it names no package of an index."
    for file, extras in resolution.skipped_extras:
        yield f"The extras of {file} are left out: {', '.join(extras)}. Name their packages too."
    for old, new in resolution.replaced:
        yield f"{new} takes the place of {old}, to use the GPU."
    if resolution.namesake:
        yield "{} is its namesake for CUDA {}.".format(*resolution.namesake)
    for build in resolution.makers_builds:
        yield (
            f"{build.index} has a build of {build.framework} that would fit, up to {build.version}. "
            "That index was not asked."
        )
