"""Read a launcher, in sh or cmd, for the Python that it starts and the variables that it gives that.

A launcher installs and updates things, so it is never run. Only what its lines plainly say counts: a variable
that is set under a condition, or from a command's output, is left as it was.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cudadoctor.distributions.user_files import read_user_text
from cudadoctor.errors import DoctorError
from cudadoctor.files import size_of

_MOST_BYTES = 1 << 17  # an installer's script has an archive at its end
_MOST_FILES = 8  # a launcher, and those that it includes
_LONGEST_VALUE = 1 << 15
_UNKNOWN = "\0"  # in a value, for the part that only running the script would tell
_PYTHON = r"(?i)(python[\d.]*w?|py)(\.exe)?"
_TOOLS = ("pip", "venv", "ensurepip", "uv", "pytest", "unittest")  # `python -m` with these starts no program
_ASSIGNMENT = r"(?s)([A-Za-z_]\w*)=(.*)"
# These are compiled on use, since most environments have no launcher.
_SH_TOKEN = r"""(?xs) \#[^\n]* | \\\n | && | \|\| | \d*[<>]&[\d-] | [;&|()\n]
    | (?: "(?:\\.|[^"\\])*" | '[^']*' | \\[^\n] | \$\{[^}\n]*\} | [^\s;&|()'"\\] )+"""
_SH_PART = r"""(?xs) '(?P<literal>[^']*)' | "(?P<quoted>(?:\\.|[^"\\])*)" | (?P<bare>(?:\\.|[^'"\\])+)"""
_SH_VARIABLE = r"""(?x) \\(?P<escaped>[$"\\ ]) | \$(?P<plain>[A-Za-z_]\w*|[\d@*?$!\#])
    | \$\{ (?P<name>\w+) (?: (?P<operator>:?[-+]) (?P<word>(?:\$\{\w+\}|[^}])*) | (?P<other>[^}]+) )? \}"""
_HERE_DOCUMENT = r"""(?ms)(?<!<)<<-?[ \t]*['"]?(\w+)['"]?.*?(?:^\s*\1$|\Z)"""
_CMD_TEST = r"""(?ix) if \s+ (?:/i\s+)? (?: not\s+defined\s+(?P<undefined>\w+) | (?:not\s+)?
    (?: (?:defined|exist|errorlevel) \s+ (?:"[^"]*"|\S+)
      | .+? (?:==|\s(?:equ|neq)\s) \s* (?:"[^"]*"\S*|\S+) ) ) \s+"""


class Setting(NamedTuple):
    value: str | None  # None where the line unsets it
    place: str  # the file and the line


class Start(NamedTuple):
    """A line that starts Python on a program."""

    python: str | None  # its path, unless PATH or an unknown variable chooses it
    flags: str  # the letters of its options
    script: str | None
    place: str
    settings: Mapping[str, Setting]


class Script(NamedTuple):
    path: str
    starts: Sequence[Start]
    activates: bool
    activated: Sequence[str]  # the prefixes of those environments that it names by path


def read_launcher(path: str, variables: Mapping[str, str]) -> Script:
    reader = (_ShReader if path.lower().endswith(".sh") else _CmdReader)(path, variables)
    reader.include(path)
    return Script(path, reader.starts, reader.activates, reader.activated)


class _Reader:
    separator = ":"

    def __init__(self, path: str, variables: Mapping[str, str]) -> None:
        self.starts: list[Start] = []
        self.activates = False
        self.activated: list[str] = []
        self._inherited = variables
        self._values = dict(variables)
        self._exported = set(variables)
        self._places: dict[str, str] = {}
        self._folder = os.path.dirname(path)  # the current one. Users start a launcher from its own
        self._files: set[str] = set()

    def include(self, path: str) -> None:
        is_readable = os.path.isfile(path) and (size_of(path) or 0) <= _MOST_BYTES
        if is_readable and path not in self._files and len(self._files) < _MOST_FILES:
            self._files.add(path)
            with suppress(DoctorError):
                self._read(path, read_user_text(path))

    def _read(self, path: str, text: str) -> None:
        raise NotImplementedError

    def _set(self, name: str, value: str | None, place: str, *, is_certain: bool) -> None:
        if not is_certain or len(value or "") > _LONGEST_VALUE:
            value = _UNKNOWN
        if value is None:
            self._values.pop(name, None)
        else:
            self._values[name] = value
        self._places[name] = place

    def _path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self._folder, word.replace("\\", os.sep)))

    def _change_folder(self, word: str) -> None:
        if _UNKNOWN not in word and os.path.isdir(self._path(word)):
            self._folder = self._path(word)

    def _run(self, words: Sequence[str], written: str, place: str) -> None:
        """Note what a command starts or activates. `written` is its first word before any expansion."""
        name = re.split(r"[/\\]", words[0])[-1].lower()
        if name.partition(".")[0] == "activate":
            is_of_conda = len(words) > 1
            self._activate(words[1] if is_of_conda else os.path.join(words[0], os.pardir, os.pardir))
        elif "activate" in words[1:2]:
            self._activate(words[-1] if len(words) > 2 else _UNKNOWN)
        elif re.fullmatch(_PYTHON, name) or (_UNKNOWN in name and "python" in written.lower()):
            self._start(words, place)

    def _activate(self, prefix: str) -> None:
        self.activates = True
        self.activated += [] if _UNKNOWN in prefix else [self._path(prefix)]
        if "PATH" in self._places:  # what activation adds is in the inherited one
            self._values["PATH"] = self.separator.join(
                path.get("PATH", "") for path in (self._values, self._inherited)
            )

    def _start(self, words: Sequence[str], place: str) -> None:
        flags, rest = "", list(words[1:])
        while rest and rest[0].startswith("-") and not re.match(r"-[a-zA-Z]*?[mc]", rest[0]):
            option = rest.pop(0)
            flags += option[1:] if option[1:2] not in "-XW" else ""
            del rest[: option in ("-X", "-W")]
        module = re.match(r"-(\w*?)m ?(\S+)", " ".join(rest))
        if not rest or (module[2] in _TOOLS if module else rest[0].startswith(("-", ">", "<", "2>"))):
            return
        is_path = _UNKNOWN not in words[0] and re.search(r"[/\\]", words[0])
        script = None if module or _UNKNOWN in rest[0] else self._path(rest[0])
        settings = {
            name: Setting(self._absolute(name), set_at)
            for name, set_at in self._places.items()
            if name in self._exported and _UNKNOWN not in self._values.get(name, "")
        }
        python = self._path(words[0]) if is_path else None
        self.starts.append(Start(python, flags + (module[1] if module else ""), script, place, settings))

    def _absolute(self, name: str) -> str | None:
        """The value as it reads from any folder."""
        value = self._values.get(name)
        if not (value and re.fullmatch(r"(LD_LIBRARY_|PYTHON)?PATH|CUDA_(HOME|PATH)|LD_PRELOAD", name)):
            return value
        entries = [entry.strip('"') for entry in value.split(self.separator) if entry]
        inherited = self._inherited.get(name, "").split(self.separator)
        return self.separator.join(
            entry
            if entry in inherited or os.path.isabs(entry) or (name == "LD_PRELOAD" and "/" not in entry)
            else self._path(entry)
            for entry in entries
        )


class _ShReader(_Reader):
    def _read(self, path: str, text: str) -> None:
        tests: list[str] = []  # the first command of each block that is open
        for number, is_chained, words in _sh_commands(text):
            while words and words[0] in ("then", "do", "else", "!", "exec"):
                if words.pop(0) == "else" and tests:
                    tests[-1] = ""
            if not words:
                continue
            if words[0] in ("if", "case", "for", "while", "until", "{") or words[::2] == ["function", "{"]:
                tests.append(" ".join(words))
            elif words[0] in ("fi", "esac", "done", "}", "elif"):
                tests[-1:] = [""] if words[0] == "elif" else []
            else:
                self._values |= {"0": path, "BASH_SOURCE": path, "_folder": os.path.dirname(path)}
                self._values["PWD"] = self._folder
                self._command(words, f"{path}:{number}", [*tests, ""] if is_chained else tests)

    def _command(self, written: list[str], place: str, tests: Sequence[str]) -> None:
        is_export = written[0] == "export"
        written = written[is_export or written[0] == "env" :]
        count = next((n for n, word in enumerate(written) if not re.match(_ASSIGNMENT, word)), len(written))
        is_for_one_command = count < len(written) and not is_export
        before = dict(self._values), set(self._exported), dict(self._places)
        for word in written if is_export else written[:count]:
            name, equals, value = re.sub(r'^"(\w+)=', r'\1="', word).partition("=")
            if not name.isidentifier():
                continue
            self._exported |= {name} if is_export or is_for_one_command else set()
            is_default = len(tests) == 1 and re.match(rf'if \[+ -z "?\$\{{?{re.escape(name)}\b', tests[0])
            if equals and not (is_default and self._values.get(name)):
                self._set(name, self._expanded(value), place, is_certain=bool(is_default or not tests))
        if not is_for_one_command:
            return
        command = written[count:]
        if command[0] in ("exec", "nohup") and command[1:]:
            command = command[1:]
        words = list(map(self._expanded, command))
        if words[0] == "unset":
            for name in words[1:]:
                self._set(name, None, place, is_certain=not tests)
        elif words[0] == "cd":
            self._change_folder(words[-1])
        elif words[0] in ("source", ".") and words[1:]:
            self._run(words[1:], "", place)
            # A test around it asks whether the file is there. The system's own scripts are too intricate.
            is_own = _UNKNOWN not in words[1] and os.path.dirname(self._path(words[1])) == self._folder
            if is_own and all(re.match(r"if \[+ -[efr] ", test) or not test for test in tests):
                self.include(self._path(words[1]))
        elif script := re.match(r"(?:(?:ba)?sh )?([^\0 ]+\.sh)( |$)", " ".join(words)):
            if not any(tests):
                folder = self._folder
                self.include(self._path(script[1]))
                self._values, self._exported, self._places = before  # it is a process of its own
                self._folder = folder
        else:
            self._run(words, command[0], place)
        if count:
            self._values, self._exported, self._places = before

    def _expanded(self, word: str) -> str:
        parts = re.finditer(_SH_PART, re.sub(r"^~(?=/|$)", "${HOME}", word))
        return "".join(
            part["literal"] or self._filled(part["quoted"] or part["bare"] or "") for part in parts
        )

    def _filled(self, text: str) -> str:
        return re.sub(_SH_VARIABLE, self._value_of, text)

    def _value_of(self, match: re.Match[str]) -> str:
        if match["escaped"]:
            return match["escaped"]
        name = match["plain"] or match["name"]
        if match["other"] or name == "_output" or not (name.isidentifier() or name == "0"):
            return _UNKNOWN
        value = self._values.get(name, "")
        if not match["operator"] or _UNKNOWN in value:
            return value
        word = self._filled(match["word"])
        return (value or word) if match["operator"].endswith("-") else (value and word)


def _sh_commands(text: str) -> Iterator[tuple[int, bool, list[str]]]:
    """Each simple command's line, whether it depends on the command before it, and its words."""
    text = re.sub(_HERE_DOCUMENT, lambda document: "\n" * document[0].count("\n"), text)
    text = re.sub(r"`([^`\n]*)`", r"$(\1)", text)
    text = re.sub(r"\$\{(0|BASH_SOURCE)(\[0\])?%/\*\}", "${_folder}", text).replace("SOURCE[0]}", "SOURCE}")
    for _ in range(4):  # from the innermost outwards
        text = re.sub(r"\$\(([^()\n]*)\)", _output_of, text)
    words: list[str] = []
    number, first, is_chained = 1, 1, False
    for token in re.findall(_SH_TOKEN, f"{text}\n"):
        if token in ("&&", "||", ";", "&", "|", "(", ")", "\n"):
            if words:
                yield first, is_chained, words
            words, is_chained = [], token in ("&&", "||") or (is_chained and not words)
        elif not token.startswith(("#", "\\\n")):
            first = first if words else number
            words.append(token)
        number += token.count("\n")


def _output_of(substitution: re.Match[str]) -> str:
    """What stands for a command's output. Only the usual ways to name the script's folder are known."""
    command = " ".join(word for word in substitution[1].replace('"', "").split() if word != "--")
    if re.fullmatch(r"dirname \$\{?(0|BASH_SOURCE)\}?", command):
        return "${_folder}"
    if same := re.fullmatch(r"(?:realpath|readlink -f) (\S+)|cd (?:-P )?([^\s;]+).*\bpwd(?: -P)?", command):
        return same[1] or same[2]
    return "${PWD}" if command in ("pwd", "pwd -P") else "${_output}"


class _CmdReader(_Reader):
    separator = ";"

    def _read(self, path: str, text: str) -> None:
        depth, has_jumped = 0, False
        for number, line in enumerate(text.split("\n"), 1):
            line = line.strip().lstrip("@")
            if re.match(r"(?i)rem\b|:|echo\b|$", line):
                continue
            depth = max(0, depth - line.startswith(")"))
            test = re.match(_CMD_TEST, line)
            command = line[test.end() :] if test else line
            command = command[1:-1] if command.startswith("(") and command.endswith(")") else command
            undefined = test and test["undefined"]
            is_certain = not (depth or has_jumped or (test and not undefined))
            if not (undefined and self._values.get(undefined.upper())):
                for part in re.findall(r'(?:"[^"]*"|[^&|])+', command):
                    self._command(part.strip(), path, f"{path}:{number}", is_certain=is_certain)
            depth += line.endswith("(")
            has_jumped = has_jumped or bool(re.search(r"(?i)\bgoto\b", line))

    def _command(self, written: str, path: str, place: str, *, is_certain: bool) -> None:
        written = re.sub(r'(?i)^(call|start(\s+("[^"]*"(?=\s+[^-])|/\w+))*)\s+', "", written)
        command = self._expanded(written, path)
        words = [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|[^\s"])+', command)]
        if assignment := re.fullmatch(r'(?i)set\s+(?:"(\w+)=(.*)"|(/[ap]\s+"?)?(\w+)=(.*))', command):
            name, value = (assignment[1] or assignment[4]).upper(), assignment[2] or assignment[5]
            self._exported.add(name)
            self._set(name, value or None, place, is_certain=is_certain and not assignment[3])
        elif words and words[0].lower() in ("cd", "pushd"):
            self._change_folder(re.sub(r"(?i)^/d ", "", " ".join(words[1:])))
        elif words:
            self._run(words, written.split()[0], place)
            is_script = re.fullmatch(r"(?i)(?!.*(activate|conda)\.bat)[^\0]*\.(bat|cmd)", words[0])
            if is_script and is_certain:
                self.include(self._path(words[0]))

    def _expanded(self, text: str, path: str) -> str:
        def value_of(match: re.Match[str]) -> str:
            if match["folder"]:
                return os.path.join(os.path.dirname(path), "")
            if name := (match["name"] or "").upper():
                return self._folder if name == "CD" else self._values.get(name, "")
            return "" if match[0] == "%" else _UNKNOWN

        return re.sub(
            r"(?i)(?P<folder>%~dp0)|%[\d*]|%(?P<name>\w+)%|%\w+:[^%]*%|%[~%]\w+|!\w+!|%", value_of, text
        )
