"""Activation adds the hold to UV_CONSTRAINT, since uv reads no settings from an environment.

The variable's items are parted by spaces, so the file is named by its address, which also needs no quoting.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from cudadoctor.apply.activation.shells import SHELLS, Shell
from cudadoctor.apply.journal.blocks import script_text, without_blocks
from cudadoctor.apply.journal.hold_blocks import edited, hold_block, without_hold
from cudadoctor.saved_variables import CONDA_FOLDERS, venv_scripts

_ADDING = {
    "sh": 'export UV_CONSTRAINT="${UV_CONSTRAINT:+$UV_CONSTRAINT }ADDRESS"',
    "fish": "set -gx UV_CONSTRAINT (string trim -- \"$UV_CONSTRAINT\"' ADDRESS')",
    "ps1": '$env:UV_CONSTRAINT = "$env:UV_CONSTRAINT ADDRESS".Trim()',
}
_REMOVING = {
    "sh": """\
_cudadoctor_hold='ADDRESS'
case ${UV_CONSTRAINT-} in
    "$_cudadoctor_hold") unset UV_CONSTRAINT ;;
    "$_cudadoctor_hold "*) UV_CONSTRAINT=${UV_CONSTRAINT#"$_cudadoctor_hold "} ;;
    *" $_cudadoctor_hold"*)
        UV_CONSTRAINT=${UV_CONSTRAINT%%" $_cudadoctor_hold"*}${UV_CONSTRAINT#*" $_cudadoctor_hold"} ;;
esac
unset _cudadoctor_hold""",
    "fish": """\
if contains -- 'ADDRESS' (string split ' ' -- "$UV_CONSTRAINT")
    set -gx UV_CONSTRAINT (string replace -- 'ADDRESS' '' "$UV_CONSTRAINT" | string trim)
    test -n "$UV_CONSTRAINT"; or set -e -g UV_CONSTRAINT
end""",
    "ps1": """\
if ($env:UV_CONSTRAINT) {
    $env:UV_CONSTRAINT = $env:UV_CONSTRAINT.Replace('ADDRESS', '').Trim()
    if (-not $env:UV_CONSTRAINT) { $env:UV_CONSTRAINT = $null }
}""",
}
_SIGNATURE = "# SIG # Begin signature block"  # an edit would void it


def hooked_scripts(prefix: Path, constraints: Path, *, conda: bool) -> Iterator[tuple[Path, str]]:
    """Each activation script that can take the hold, with its new text."""
    for shell in SHELLS:
        adding, removing = (
            code[shell.suffix].replace("ADDRESS", constraints.as_uri()).split("\n")
            for code in (_ADDING, _REMOVING)
        )
        if conda:
            # `conda run` activates again in a shell that is already active.
            for path, lines in zip(
                _conda_hooks(prefix, shell), ([*removing, *adding], removing), strict=True
            ):
                yield path, hold_block(lines, "\n") + without_hold(script_text(path))
            continue
        for path in map(Path, venv_scripts(prefix, shell.suffix)):
            script = script_text(path)
            if _SIGNATURE not in script and not path.is_symlink() and _opening(shell, script):
                yield path, _with_blocks(shell, script, adding, removing)


def scripts_of(prefix: Path) -> Iterator[Path]:
    """Every script that may have a block of the hold."""
    for shell in SHELLS:
        yield from _conda_hooks(prefix, shell)
        yield from map(Path, venv_scripts(prefix, shell.suffix))


def _conda_hooks(prefix: Path, shell: Shell) -> list[Path]:
    """Late in the order of names, since the user's own hook may set the variable."""
    return [prefix / f"etc/conda/{folder}/zz-cudadoctor-protect.{shell.suffix}" for folder in CONDA_FOLDERS]


def _opening(shell: Shell, script: str) -> re.Match[str] | None:
    return re.search(rf"^{shell.deactivate}.*\n", script, re.MULTILINE)


def _with_blocks(shell: Shell, script: str, adding: list[str], removing: list[str]) -> str:
    """Every script starts by calling its `deactivate`, so a second activation adds nothing twice."""

    def add(lines: str, newline: str) -> str:
        opening = _opening(shell, lines)
        assert opening
        head, rest = lines[: opening.end()], lines[opening.end() :]
        return head + hold_block(removing, newline) + rest + hold_block(adding, newline)

    hooked = edited(without_hold(script), add)
    # Where only a repair's blocks would change places with ours, its journal still knows the file.
    return script if without_blocks(hooked) == without_blocks(script) else hooked
