"""The layout of --help: commands by job, options by topic, and examples."""

from __future__ import annotations

import inspect
from typing import Any

from typer.core import TyperCommand, TyperGroup

_JOBS = {
    "Find the fault (these change nothing)": ("check", "explain", "why", "info"),
    "Repair it": ("fix", "undo", "run"),
    "Add packages, and keep them working": ("install", "resolve", "protect"),
    "Share and automate": ("snapshot", "diff", "rules", "mcp"),
}
# The shared options, by their names in Options.
_TOPICS = {
    "What to examine": ("env", "kernel", "snapshot", "lock"),
    "When the GPU is on another machine": ("build", "driver", "gpu", "python", "platform"),
    "What to check": ("check_for", "quick", "strict", "ignore", "rules", "timeout"),
}
# By command: what follows `cudadoctor`, and what that does.
EXAMPLES = {
    "cudadoctor": {
        "": "Check the current environment",
        "fix": "Repair it, after asking",
        "check --env ComfyUI": "Check an application's own Python",
        "explain error.log": "Find the cause of an error",
        "fix --help": "Show a command's options and examples",
    },
    "check": {
        "check --env .venv": "Check that environment",
        "check --for extensions": "Also build a small CUDA extension",
        "check --driver 550 --gpu A100": "Check for a GPU that is elsewhere",
        "check --lock uv.lock --gpu L4": "Check before anything is installed",
        "check --from pasted.txt": "Check what someone else has posted",
    },
    "explain": {
        'explain "no kernel image is available"': "Explain a message",
        "explain error.log": "Explain a whole log",
        "explain driver-too-old": "Describe a rule",
    },
    "why": {
        "why cudnn": "Show which cuDNN each package gets",
        "why ncclCommRegister": "Trace an undefined symbol",
    },
    "info": {"info --env .venv": "List what that environment has"},
    "fix": {
        "fix": "Show the plan, ask, and repair",
        "fix --dry-run": "Only show the plan",
        "fix --keep torch==2.5.1": "Repair around that version",
        "fix --yes --image": "Repair in a Dockerfile",
    },
    "undo": {"undo": "Take back the last change", "undo --list": "Show what can be taken back"},
    "run": {
        "run -- python train.py": "Run it with the repairs",
        "run --diagnose -- python train.py": "Say why, if it fails",
    },
    "install": {
        "install xformers": "Add the build that fits your torch",
        "install -r requirements.txt": "Add a project's requirements",
    },
    "resolve": {
        "resolve torch --driver 535 --gpu A100": "The newest that fits",
        "resolve -r requirements.txt --loosen": "Which pins must move",
    },
    "protect": {"protect": "Pin what works now", "protect --off": "Let installers move it again"},
    "snapshot": {"snapshot > node1.json": "Save this environment's state"},
    "diff": {
        "diff good.json bad.json": "Compare two machines",
        "diff snapshots/": "Find the odd ones out among many",
    },
    "rules": {"rules list": "Show every rule", "rules test team.yaml": "Test your own rules"},
    "list": {"rules list --rules team.yaml": "Show your own rules too"},
    "test": {"rules test team.yaml": "Test that file's rules"},
    "mcp": {"mcp": "The command to give your coding agent"},
}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(_shape(each) for each in self.params if each.param_type_name == "argument")]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            title: [] for title in ("Arguments", "Options", *_TOPICS)
        }
        for parameter in self.get_params(ctx):
            title = next((title for title, names in _TOPICS.items() if parameter.name in names), "Options")
            if parameter.param_type_name == "argument":
                sections["Arguments"].append((_shape(parameter), getattr(parameter, "help", None) or ""))
            elif record := parameter.get_help_record(ctx):
                sections[title].append(record)
        for title, records in sections.items():
            _section(formatter, title, records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _examples(formatter, ctx.info_name)


class Group(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, names in ({"Commands": tuple(self.commands)} if ctx.parent else _JOBS).items():
            commands = [(name, self.commands[name]) for name in names if name in self.commands]
            _section(
                formatter, title, [(name.ljust(8), _summary(command.help)) for name, command in commands]
            )
        records = (parameter.get_help_record(ctx) for parameter in self.get_params(ctx))
        _section(formatter, "Options", list(filter(None, records)))

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _examples(formatter, ctx.info_name)


def _shape(argument: Any) -> str:
    """Return it as a manual page would. typer adds its Python type."""
    name = argument.name.upper() if argument.required else f"[{argument.name.upper()}]"
    return str(argument.metavar or name + "..." * (argument.nargs == -1))


def _summary(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def _examples(formatter: Any, name: str) -> None:
    rows = {f"cudadoctor {words}".rstrip(): purpose for words, purpose in EXAMPLES.get(name, {}).items()}
    if rows:
        with formatter.section("Examples"):
            column = max(map(len, rows))
            for command, purpose in rows.items():
                formatter.write(f"  {command.ljust(column)}  # {purpose}\n")


def _section(formatter: Any, title: str, records: list[tuple[str, str]]) -> None:
    if records:
        with formatter.section(title):
            formatter.write_dl(records)
