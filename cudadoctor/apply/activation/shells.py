"""Variable changes in the language of each shell.

A change remembers the variable before and after it. Reverting restores the old value where the variable
still has the new one. Otherwise something else has edited it since, as conda does with PATH, and only our
entry is taken out or put back. The memory is exported, since a subshell may be the one that deactivates.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cudadoctor.model.facts.variables import VariableChange

_SH = r"""_cudadoctor_edit() {
    eval "_cudadoctor_rest=\${$2-}"
    _cudadoctor_rest=${_cudadoctor_rest:+$_cudadoctor_rest:}
    _cudadoctor_kept=
    while [ -n "$_cudadoctor_rest" ]; do
        _cudadoctor_entry=${_cudadoctor_rest%%:*}
        if [ "$2" = LD_PRELOAD ]; then _cudadoctor_entry=${_cudadoctor_entry%% *}; fi
        _cudadoctor_rest=${_cudadoctor_rest#"$_cudadoctor_entry"?}
        if [ "$_cudadoctor_entry" != "$3" ]; then _cudadoctor_kept=$_cudadoctor_kept:$_cudadoctor_entry; fi
    done
    case $1 in
        set) export "$2=$3" ;;
        prepend) export "$2=$3$_cudadoctor_kept" ;;
        drop) if [ -n "$_cudadoctor_kept" ]; then export "$2=${_cudadoctor_kept#:}"; else unset "$2"; fi ;;
        *) unset "$2" ;;
    esac
    unset _cudadoctor_rest _cudadoctor_kept _cudadoctor_entry
}
_cudadoctor_change() {
    eval "export $1_OLD=\"x\${$3+=}\${$3-}\""
    _cudadoctor_edit "$2" "$3" "$4"
    eval "export $1_NEW=\"x\${$3+=}\${$3-}\""
}
_cudadoctor_revert() {
    eval "set -- \"\$@\" \"\${$1_OLD-}\" \"\${$1_NEW-}\" \"x\${$3+=}\${$3-}\""
    unset "$1_OLD" "$1_NEW"
    if [ -z "$5" ]; then return 0; fi
    if [ "$6" = "$7" ]; then
        if [ "$5" = x ]; then unset "$3"; else export "$3=${5#x=}"; fi
    else
        case :${5#x=}: in
            *:"$4":*) if [ "$2" = drop ]; then _cudadoctor_edit prepend "$3" "$4"; fi ;;
            *) if [ "$2" = prepend ]; then _cudadoctor_edit drop "$3" "$4"; fi ;;
        esac
    fi
}"""

_FISH = r"""function _cudadoctor_state -a name
    if set -q $name
        string collect -N -- "x=$$name"
    else
        echo x
    end
end
function _cudadoctor_edit -a action name value
    set -l kept
    set -l text "$$name"
    test $name = LD_PRELOAD; and set text (string replace -a ' ' : -- $text)
    for entry in (test -n "$text"; and string split -- : $text)
        test "$entry" = "$value"; or set -a kept $entry
    end
    test $action = prepend; and set -p kept $value
    if test $action = set
        set -gx $name $value
    else if test $action != unset; and set -q kept[1]
        set -gx $name (string join -- : $kept)
    else
        set -e -g $name
    end
    return 0
end
function _cudadoctor_change -a slot action name value
    set -gx {$slot}_OLD (_cudadoctor_state $name)
    _cudadoctor_edit $action $name $value
    set -gx {$slot}_NEW (_cudadoctor_state $name)
end
function _cudadoctor_revert -a slot action name value
    set -l memory {$slot}_OLD {$slot}_NEW
    set -q $memory[1]; or return 0
    set -l old $$memory[1][1]
    set -l new $$memory[2][1]
    set -e -g $memory
    set -l before
    string match -qr -- '(?s)^x=?(?<before>.*)' $old
    if test "$new" != (_cudadoctor_state $name)
        if contains -- $value (string split -- : "$before")
            test $action = drop; and _cudadoctor_edit prepend $name $value
        else
            test $action = prepend; and _cudadoctor_edit drop $name $value
        end
    else if test $old = x
        set -e -g $name
    else
        set -gx $name "$before"
    end
    return 0
end"""

_POWERSHELL = r"""function global:_cudadoctor_state($name) {
    if (Test-Path "Env:$name") { 'x=' + [Environment]::GetEnvironmentVariable($name) } else { 'x' }
}
function global:_cudadoctor_edit($action, $name, $value) {
    $text = [Environment]::GetEnvironmentVariable($name)
    $separator = [string][IO.Path]::PathSeparator
    if ($text -and $name -eq 'LD_PRELOAD') { $text = $text.Replace(' ', $separator) }
    $kept = @(if ($text) { $text -split $separator | Where-Object { $_ -cne $value } })
    if ($action -eq 'prepend') { $kept = @($value) + $kept }
    if ($action -eq 'set') { Set-Item "Env:$name" $value }
    elseif ($action -ne 'unset' -and $kept.Count) { Set-Item "Env:$name" ($kept -join $separator) }
    elseif (Test-Path "Env:$name") { Remove-Item "Env:$name" }
}
function global:_cudadoctor_change($slot, $action, $name, $value) {
    Set-Item "Env:${slot}_OLD" (_cudadoctor_state $name)
    _cudadoctor_edit $action $name $value
    Set-Item "Env:${slot}_NEW" (_cudadoctor_state $name)
}
function global:_cudadoctor_revert($slot, $action, $name, $value) {
    $old = [Environment]::GetEnvironmentVariable("${slot}_OLD")
    $new = [Environment]::GetEnvironmentVariable("${slot}_NEW")
    if (-not $old) { return }
    Remove-Item "Env:${slot}_OLD", "Env:${slot}_NEW"
    $before = $old -replace '^x=?'
    if ($new -ceq (_cudadoctor_state $name)) {
        _cudadoctor_edit $(if ($old -eq 'x') { 'unset' } else { 'set' }) $name $before
    } elseif (($before -split [IO.Path]::PathSeparator) -ccontains $value) {
        if ($action -eq 'drop') { _cudadoctor_edit prepend $name $value }
    } elseif ($action -eq 'prepend') { _cudadoctor_edit drop $name $value }
}"""


@dataclass(frozen=True)
class Shell:
    suffix: str  # of a conda hook
    venv_scripts: tuple[str, ...]
    deactivate: str  # a pattern for the line that opens a venv's `deactivate`
    functions: str
    quote: Callable[[str], str]

    def changing(self, owner: str, changes: Sequence[VariableChange]) -> list[str]:
        return self._calls("_cudadoctor_change", owner, changes)

    def reverting(self, owner: str, changes: Sequence[VariableChange]) -> list[str]:
        return self._calls("_cudadoctor_revert", owner, changes)[::-1]

    def _calls(self, function: str, owner: str, changes: Sequence[VariableChange]) -> list[str]:
        return [
            f"{function} _CUDADOCTOR_{owner}_{number} {c.action} {c.name} {self.quote(c.value)}"
            for number, c in enumerate(changes)
        ]


def _quote_for_fish(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _quote_for_powershell(text: str) -> str:
    # Typographic quotes end a string too.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"


SHELLS = (
    Shell("sh", ("activate",), r"deactivate *\(\) *\{", _SH, shlex.quote),
    Shell("fish", ("activate.fish",), r"function deactivate\b", _FISH, _quote_for_fish),
    Shell(
        "ps1",
        ("Activate.ps1", "activate.ps1"),
        r"function global:deactivate\b",
        _POWERSHELL,
        _quote_for_powershell,
    ),
)
