"""Read a user's rule files, and place each fault on its line.

Every scalar is read as text, or 12.10 would become 12.1.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
import yaml

from cudadoctor.catalog.built_in import load_cuda_tables
from cudadoctor.catalog.migrations import migrated_rule
from cudadoctor.catalog.validation import Location, faults_of, unrecorded_variables
from cudadoctor.errors import RuleError
from cudadoctor.model.rules import SCHEMA, Family, Rule, Subject

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_ALIASES = 100
_ANY_CASE = ("family", "severity", "for_each", "goal", "is")  # their values may be in any letter case
_CHOICES = {"family": get_args(Family), "for_each": get_args(Subject)}
_Loader = yaml.CBaseLoader


def with_user_rules(built_in: Sequence[Rule], paths: Sequence[str], *, strict: bool) -> tuple[Rule, ...]:
    files = [file.resolve() for given in paths for file in _files(Path(given))]
    rules = list(built_in)
    faults: list[str] = []
    for path in dict.fromkeys(files):
        try:
            for node in _read_nodes(path):
                found = _add_rule(content(node, path), path, rules, strict=strict)
                faults += [f"{path}:{_line_of(node, location)}: {why}" for location, why in found]
        except RuleError as error:
            faults.append(str(error))
    if faults:
        raise RuleError("\n".join(faults))
    return tuple(rules)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".yaml", ".yml"))
    if not files:
        raise RuleError(f"{path}: this folder holds no .yaml file")
    return files


def _add_rule(data: Any, path: Path, rules: list[Rule], *, strict: bool) -> list[tuple[Location, str]]:
    """Return the rule's faults. A well-formed rule is added even so, since later ones may name it."""
    schema = str(data.get("schema")) if isinstance(data, dict) else ""
    if re.fullmatch(r"[0-9]{1,9}", schema) and int(schema) > SCHEMA:
        newer = f"the rule has schema {schema}, newer than the {SCHEMA} that this cudadoctor reads"
        return [(("schema",), f"{newer}; upgrade cudadoctor")]
    try:
        written = msgspec.convert(data, Rule, strict=False)
    except msgspec.ValidationError as error:
        location = _location_in(str(error))
        choices = _CHOICES.get(str(location[0])) if location else None
        return [(location, f"{error}; it is one of {', '.join(choices)}" if choices else str(error))]
    rule = written if written.schema == SCHEMA else migrated_rule(written)
    faults = list(faults_of(rule, rules))
    if not faults and (strict or written.schema == SCHEMA):
        faults = list(unrecorded_variables(rule, load_cuda_tables(sys.platform)))
    rules.append(msgspec.structs.replace(rule, path=str(path), built_in=False))
    return faults


def _read_nodes(path: Path) -> list[yaml.Node]:
    """Return the documents of a user's file, which may hold anything."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RuleError(f"{path}:1: a rule file may have {MAX_BYTES >> 20} MiB at most")
        _check_limits(path, data)
        nodes = [node for node in yaml.compose_all(data, _Loader) if node.value]
    except OSError as error:
        raise RuleError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise RuleError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise RuleError(f"{path}:1: not UTF-8 or UTF-16 text; save it as UTF-8") from None
    if not nodes:
        raise RuleError(f"{path}:1: this file holds no rule")
    return nodes


def content(node: yaml.Node, path: Path, depth: int = 0) -> Any:
    """Return a node as plain data. A repeated key is refused: YAML would keep only the last."""
    if depth > MAX_DEPTH:
        raise RuleError(f"{path}:{node.start_mark.line + 1}: an alias refers to itself, or nests too deep")
    if isinstance(node, yaml.SequenceNode):
        return [content(item, path, depth + 1) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return node.value
    mapping = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise RuleError(f"{path}:{key.start_mark.line + 1}: put text that starts with {{ in quotes")
        if key.value in mapping:
            raise RuleError(f"{path}:{key.start_mark.line + 1}: `{key.value}` is given twice")
        item = content(value, path, depth + 1)
        mapping[key.value] = item.lower() if key.value in _ANY_CASE and isinstance(item, str) else item
    return mapping


def _line_of(node: yaml.Node, location: Location) -> int:
    """Return the line of the deepest part of `location` that the document has."""
    line = node.start_mark.line
    for step in location:
        if isinstance(node, yaml.MappingNode):
            children = {key.value: (key, value) for key, value in node.value}
        else:
            children = {i: (item, item) for i, item in enumerate(node.value) if isinstance(item, yaml.Node)}
        if step not in children:
            break
        start, node = children[step]
        line = start.start_mark.line
    return int(line) + 1


def _location_in(message: str) -> Location:
    """Return the place that one of msgspec's messages names."""
    where = message.partition(" - at `$")[2]
    steps: list[str | int] = [int(s) if s.isdigit() else s for s in re.findall(r"\w+", where)]
    return (*steps, *re.findall(r"unknown field `([^`]*)`", message))


def _check_limits(path: Path, data: bytes) -> None:
    """Refuse a file that is too deep, or in which one alias could multiply another."""
    open_anchors: list[str | None] = []
    aliases = 0
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_anchors.append(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            open_anchors.pop()
        is_alias = isinstance(event, yaml.AliasEvent)
        aliases += is_alias
        if len(open_anchors) > MAX_DEPTH or aliases > MAX_ALIASES or (is_alias and any(open_anchors)):
            limits = f"{MAX_DEPTH} levels and {MAX_ALIASES} aliases at most, and no alias inside an anchor"
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise RuleError(f"{path}:{line}: a rule file may have {limits}")
