"""cudadoctor edit-project"""

from __future__ import annotations

from typing import Annotated

import typer

from cudadoctor.apply.projects.manifest_edits import edited_manifest
from cudadoctor.errors import DoctorError
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.options import Options
from cudadoctor.workflows.lock import target_of

_TOOLS = ("uv", "pdm", "pixi")


def edit_project(
    manifest: Annotated[str, typer.Argument(help="A pyproject.toml or a pixi.toml.")],
    tool: Annotated[str, typer.Option(help="uv, pdm or pixi.")],
    constrain: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Hold a package that another brings.")
    ] = None,
    conda: Annotated[bool, typer.Option("--conda", help="That package is conda's.")] = False,
    exclude: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep a package out. Not for pixi.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this package from --index.")
    ] = None,
    index: Annotated[str | None, typer.Option(metavar="URL", help="Without it, the usual index.")] = None,
    extra: Annotated[str | None, typer.Option(help="The extra that requires the package.")] = None,
    group: Annotated[str | None, typer.Option(help="The group that requires it.")] = None,
    feature: Annotated[str | None, typer.Option(help="The pixi feature that requires it.")] = None,
    set_extras: Annotated[
        str | None, typer.Option(metavar="NAME[EXTRAS]", help="Give a requirement these extras alone.")
    ] = None,
    cuda: Annotated[
        int | None, typer.Option(metavar="MAJOR", min=1, help="Tell pixi the driver's CUDA.")
    ] = None,
) -> None:
    """Make an edit for which a project's tool has no command. `fix --dry-run` prints these."""
    tool = tool.strip().lower()
    if tool not in _TOOLS or (exclude and tool == "pixi") or (cuda and tool != "pixi"):
        raise DoctorError(f"that edit is not known for {tool!r}; see --help")
    if not (constrain or exclude or source or set_extras or cuda):
        raise DoctorError("name an edit: --constrain, --exclude, --source, --set-extras or --cuda")
    place = {key: name for key, name in {"extra": extra, "group": group, "feature": feature}.items() if name}
    here = target_of(Options())
    with edited_manifest(manifest, tool) as file:
        if constrain:
            file.constrain(constrain, conda=conda, feature=feature)
        if exclude:
            file.exclude(canonical(exclude))
        if set_extras:
            file.set_extras(set_extras, place, here.environment(manifest))
        if cuda:
            file.declare_cuda(cuda, here.subdir, feature)
        if source:
            file.set_source(canonical(source), index, place)
