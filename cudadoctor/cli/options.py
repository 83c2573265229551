"""The options that the commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from cudadoctor.cli.settings import resolve


def _rule_names() -> list[str]:
    from cudadoctor.catalog import load_rules

    return sorted({name for rule in load_rules() for name in (rule.id, rule.family)})


_SHARED: dict[str, Any] = {
    "env": Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="An environment's folder, its Python, an application's folder or a conda environment's "
            "name. Default: the active one, else the current folder's.",
        ),
    ],
    "kernel": Annotated[
        str | None,
        typer.Option(metavar="NAME", help="In place of --env: a Jupyter kernel, with its own variables."),
    ],
    "build": Annotated[
        bool | None, typer.Option(help="The GPU is elsewhere: an image build, CI or a login node.")
    ],
    "driver": Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="The target's driver: 535, R535, 535.104.05 or cuda12.2."),
    ],
    "gpu": Annotated[
        list[str] | None,
        typer.Option(metavar="GPU", help="A target GPU: sm_89, 8.9, L4 or 'RTX 4090'. Repeatable."),
    ],
    "quick": Annotated[
        bool | None,
        typer.Option(
            help="Import no package, compile nothing, launch no kernel. It still starts the "
            "environment's Python, with its .pth files, and runs conda's activation scripts."
        ),
    ],
    "strict": Annotated[bool | None, typer.Option(help="Exit with status 1 for a warning too.")],
    "timeout": Annotated[
        str | None,
        typer.Option(metavar="SECONDS", help="The time limit for each driver call and each test step."),
    ],
    "rules": Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A rule file, or a folder of them. Repeatable.")
    ],
    "ignore": Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            help="Leave out a rule, as the report names it in brackets, or a family of rules. "
            "ID:PACKAGE does so for one package. Repeatable.",
            autocompletion=_rule_names,
        ),
    ],
    "check_for": Annotated[
        list[str] | None,
        typer.Option(
            "--for",
            metavar="USE",
            help="What must work on the GPU, so that its faults are errors: a package's name, "
            "torch.compile or extensions. Repeatable.",
        ),
    ],
    "snapshot": Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="A snapshot, or text as people paste it (collect_env, pip list, nvidia-smi); - reads "
            "standard input.",
        ),
    ],
    "lock": Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Judge a lock file or pinned requirements in place of an environment."
        ),
    ],
    "mirror": Annotated[
        list[str] | None,
        typer.Option(
            metavar="FROM=TO", help="Download from TO whatever a package's makers serve at FROM. Repeatable."
        ),
    ],
    "python": Annotated[str | None, typer.Option(metavar="X.Y", help="The target's Python.")],
    "platform": Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The target's platform: linux-64, linux-aarch64 or win-64."),
    ],
}
OF_LOCKS = ("lock", "python", "platform")
ALL = tuple(name for name in _SHARED if name not in (*OF_LOCKS, "mirror"))
LIVE = tuple(name for name in ALL if name != "snapshot")
COMMON_FORMATS = ("text", "json")  # formats.py has the others

RequirementFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--requirement", "-r", metavar="FILE", help="Requirements, pyproject.toml or environment.yml."
    ),
]
Command = Callable[..., None]


def with_options(
    names: tuple[str, ...] = ALL, formats: tuple[str, ...] = COMMON_FORMATS
) -> Callable[[Command], Command]:
    """Give a command these shared options. It receives `options`, and `format` unless `formats` is empty."""

    def decorate(command: Command) -> Command:
        shared = {name: _SHARED[name] for name in names}
        if formats:
            option = typer.Option(
                metavar="FORMAT", help=f"One of: {', '.join(formats)}.", autocompletion=lambda: formats
            )
            shared["format"] = Annotated[str | None, option]

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            options, chosen = resolve({name: arguments.pop(name) for name in shared}, formats)
            if formats:
                arguments["format"] = chosen
            command(options=options, **arguments)

        # typer reads a command's options from its signature.
        declared = inspect.signature(command, eval_str=True).parameters
        own = [parameter for name, parameter in declared.items() if name not in ("options", "format")]
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return run

    return decorate
