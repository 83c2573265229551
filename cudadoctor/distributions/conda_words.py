"""conda's arguments for a package change: the plan shows the very words that the repair runs."""

from __future__ import annotations

import re

from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.plans import PackageChange


def conda_words(
    change: PackageChange, environment: Environment, *, frozen: bool, cuda_version: str | None
) -> tuple[str, ...]:
    """`cuda_version` is the installed one. Left out of the request, it drifts to the newest."""
    target = ("--yes", "--prefix", environment.prefix)
    if change.action == "remove":
        return ("remove", "--force", *target, *change.requirements)
    channels = [word for channel in environment.channels for word in ("--channel", channel)]
    if change.action == "reinstall":
        return ("install", "--force-reinstall", "--no-deps", *target, *channels, *change.requirements)
    named = {*change.moves, *(re.split(r"[^\w.-]", spec)[0] for spec in change.requirements)}
    kept = [f"cuda-version={cuda_version}"] if cuda_version and "cuda-version" not in named else []
    freeze = ["--freeze-installed"] if frozen else []
    return ("install", *freeze, *target, *channels, *change.requirements, *kept)
