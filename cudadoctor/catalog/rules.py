"""Load the built-in rules and a user's own."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from cudadoctor.catalog.built_in import BUILT_IN, read_built_in
from cudadoctor.catalog.cuda_tables import load_cuda_tables
from cudadoctor.errors import DoctorError, RuleError
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.rules import SCHEMA, Family, Rule, Subject

_CHOICES = {"family": get_args(Family), "for_each": get_args(Subject)}


def load_rules(
    paths: Sequence[str] = (), ignore: Sequence[str] = (), *, strict: bool = False
) -> tuple[Rule, ...]:
    """Return the rules that count, or raise with every fault of every file at once.

    `strict` refuses a rule that can never decide also in schema 1, which let it load.
    """
    files = []
    for given in paths:
        files += [file.resolve() for file in _files(Path(given))]
    rules = list(built_in_rules())
    faults: list[str] = []
    for path in dict.fromkeys(files):
        try:
            _add_user_rules(path, rules, faults, strict=strict)
        except RuleError as error:
            faults.append(str(error))
    if faults:
        raise RuleError("\n".join(faults))
    ignored_for_packages(ignore, rules)
    dropped = {_known(name.strip().lower(), rules) for name in ignore if ":" not in name}
    return tuple(rule for rule in rules if not {rule.id, rule.family} & dropped)


def ignored_for_packages(ignore: Sequence[str], rules: Sequence[Rule]) -> set[tuple[str, str]]:
    """Each ID:PACKAGE among them, as a pair."""
    pairs = set()
    for text in ignore:
        name, colon, package = (part.strip() for part in text.lower().partition(":"))
        if colon and not package:
            raise DoctorError(f"cannot ignore {text!r}: a package's name must follow the colon")
        if colon:
            pairs.add((_known(name, rules), canonical(package)))
    return pairs


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Return our own rules, unchecked: the tests validate them, so that a run need not."""
    files = sorted(BUILT_IN.glob("checks/*.yaml"))
    return tuple(_rule(read_built_in(file), file, built_in=True) for file in files)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".yaml", ".yml"))
    if not files:
        raise RuleError(f"{path}: this folder holds no .yaml file")
    return files


def _rule(data: Any, path: Path, *, built_in: bool) -> Rule:
    rule = msgspec.convert(data, Rule, strict=False)
    return msgspec.structs.replace(rule, path=str(path), built_in=built_in)


def _add_user_rules(path: Path, rules: list[Rule], faults: list[str], *, strict: bool) -> None:
    # Most runs have no such rules.
    from cudadoctor.catalog import yaml_files
    from cudadoctor.catalog.migrations import migrated_rule
    from cudadoctor.catalog.validation import faults_of, unrecorded_variables

    nodes = yaml_files.read_nodes(path)
    if not nodes:
        raise RuleError(f"{path}:1: this file holds no rule")
    for node in nodes:
        data = yaml_files.content(node, path)
        schema = str(data.get("schema", "")) if isinstance(data, dict) else ""
        if re.fullmatch(r"[0-9]{1,9}", schema) and int(schema) > SCHEMA:
            faults.append(
                f"{path}:{yaml_files.line_of(node, ['schema'])}: the rule has schema {schema}, "
                f"newer than the {SCHEMA} that this cudadoctor reads; upgrade cudadoctor"
            )
            continue
        try:
            written = _rule(data, path, built_in=False)
        except msgspec.ValidationError as error:
            location = yaml_files.location_in(str(error))
            choices = _CHOICES.get(str(location[0])) if location else None
            hint = f"; it is one of {', '.join(choices)}" if choices else ""
            faults.append(f"{path}:{yaml_files.line_of(node, location)}: {error}{hint}")
            continue
        rule = written if written.schema == SCHEMA else migrated_rule(written)
        found = list(faults_of(rule, rules))
        if not found and (strict or written.schema == SCHEMA):
            found = list(unrecorded_variables(rule, load_cuda_tables(sys.platform)))
        faults += [f"{path}:{yaml_files.line_of(node, at)}: {why}" for at, why in found]
        rules.append(rule)


def _known(name: str, rules: Sequence[Rule]) -> str:
    names = {rule.id for rule in rules} | set(get_args(Family))
    if name in names:
        return name
    import difflib

    from cudadoctor.catalog.migrations import current_rule_id

    if current_rule_id(name) in names:
        return current_rule_id(name)
    nearest = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, names, 1))
    raise DoctorError(f"cannot ignore {name!r}: there is no such rule or family{nearest}")
