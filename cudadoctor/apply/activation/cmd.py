"""Variable changes in the activation scripts of cmd, and what PowerShell needs of its own on Windows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cudadoctor.apply.journal import blocks
from cudadoctor.apply.system.failures import RepairError
from cudadoctor.model.facts.environment import VariableChange
from cudadoctor.saved_variables import SLOT_PREFIX, conda_hook

_SIGNATURE = re.compile(r"^# SIG # Begin signature block.*?^# SIG # End.*?$\n?", re.MULTILINE | re.DOTALL)
_BOM = "\ufeff"
_SPARE = "_CUDADOCTOR_SPARE"


def batch_scripts(
    prefix: Path, environment_id: str, changes: Sequence[VariableChange], *, conda: bool
) -> Iterator[tuple[Path, str]]:
    slots = {f"{SLOT_PREFIX}{environment_id}_{number}": change for number, change in enumerate(changes)}
    reverting, changing = [], []
    for slot in reversed(slots):
        reverting += _reverting(slot, slots[slot])
    for slot, change in slots.items():
        changing += _changing(slot, change)
    # A shell that is active already may be activated again.
    on, off = _block([*reverting, *changing]), _block(reverting)
    if conda:
        for folder, block in (("activate.d", on), ("deactivate.d", off)):
            path = Path(conda_hook(prefix, folder, "bat"))
            yield path, blocks.with_block(block, blocks.script_text(path))
        return
    for path in prefix.glob("Scripts/activate.bat"):
        yield path, _without_block(path).removesuffix("\r\n") + "\r\n" + on
    for path in prefix.glob("Scripts/deactivate.bat"):
        yield path, off + _without_block(path)


def runnable_by_powershell(script: str) -> str:
    """An edit voids python.org's signature, and no code may follow one. Without a BOM, text is not UTF-8."""
    script = _SIGNATURE.sub("", script)
    return script if script.isascii() else _BOM + script.removeprefix(_BOM)


def _changing(slot: str, change: VariableChange) -> list[str]:
    name = change.name
    if change.action in ("set", "unset"):
        return [f'set "{slot}=1"', f'set "{slot}_OLD=%{name}%"', f'set "{name}={_escaped(change.value)}"']
    lines = [f'set "{slot}=1"', *_dropping(change)]
    if change.action == "prepend":
        lines.append(_prepending(change))
    return lines


def _reverting(slot: str, change: VariableChange) -> list[str]:
    """A path is edited back, not restored: conda has changed it by then."""
    if change.action in ("set", "unset"):
        lines = [f'set "{change.name}=%{slot}_OLD%"', f'set "{slot}_OLD="']
    else:
        lines = _dropping(change)
        if change.action == "drop":
            lines.append(_prepending(change))
    # cmd expands a line even where its condition fails, and cannot edit a variable that is not set.
    return [f'set "{_SPARE}=;;"', *(f"if defined {slot} {line}" for line in lines), f'set "{slot}="']


def _dropping(change: VariableChange) -> list[str]:
    if re.search("[=%]", change.value):
        raise RepairError(f"cmd cannot take {change.value} out of {change.name}")
    return [
        f'set "{_SPARE}=;%{change.name}%;"',
        f'set "{_SPARE}=%{_SPARE}:;{_escaped(change.value)};=;%"',
        f'set "{change.name}=%{_SPARE}:~1,-1%"',
    ]


def _prepending(change: VariableChange) -> str:
    return f'set "{change.name}={_escaped(change.value)};%{change.name}%"'


def _escaped(value: str) -> str:
    if re.search('["\r\n]', value):
        raise RepairError(f"cmd cannot hold the value {value!r}")
    return value.replace("%", "%%")


def _block(lines: list[str]) -> str:
    if not "".join(lines).isascii():
        remember = """for /f "tokens=2 delims=:." %%a in ('chcp') do @set "_CUDADOCTOR_PAGE=%%a\""""
        restore = ["chcp %_CUDADOCTOR_PAGE% >nul", 'set "_CUDADOCTOR_PAGE="']
        lines = [remember, "chcp 65001 >nul", *lines, *restore]
    silent = [f"@{line}" for line in (*lines, f'set "{_SPARE}="')]
    return "\r\n".join([blocks.BATCH_BEGIN, *silent, blocks.BATCH_END, ""])


def _without_block(path: Path) -> str:
    return blocks.without_blocks(blocks.script_text(path))
