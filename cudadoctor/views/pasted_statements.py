"""Read pasted text into statements, and keep those of one environment.

A new banner needs no code: it is a form in rules/cuda/pasted.yaml.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

from msgspec.structs import replace

from cudadoctor.expressions.compiler import compile_pattern
from cudadoctor.model.facts.packages import canonical
from cudadoctor.model.pasted import Form, PastedTables, Shown, Statement
from cudadoctor.views.explain_log import MAX_LINE, needed_words, printed_lines, without_colours

# Three numbers, since fewer may be a version that was cut off. Its characters are harmless in any shell.
_VERSION = (
    r"(?P<version>\d{1,4}(\.\d{1,4}){2,3}(\.?(a|b|rc|dev|post)\d{1,14}){0,2}"
    r"((\+|%2B)[a-z\d]{1,40}(\.[a-z\d]{1,20}){0,5})?)(?![\d*])"
)
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_TAG = re.compile(r"</?(details|summary|pre|code|p|b|strong|em|li|ul|t[dhr]|blockquote)>", re.IGNORECASE)
_ESCAPED = re.compile(r"\\(?=[\[\]*+|]|_(?!_|[A-Z]))")
_MARKS = re.compile(r"\*\*|`")
_LEADING = re.compile(r"^([>#] ?|[-*+•] )+")
_MOST_LINES_BETWEEN = 6  # that one report's own lines can be apart
_LONGEST_REPORT = 200  # statements; it keeps the time linear
_LONGEST_HEADING = 200


def plain_lines(text: str) -> list[tuple[int, str]]:
    """Return each line that holds anything, with its number, as it was before Markdown or a web page."""
    lines = []
    for number, written in enumerate(re.split(r"\r{0,2}\n|\r", text.replace("\0", "")), 1):
        for printed in printed_lines(without_colours(_LINE_BREAK.sub("\n", written))):
            bare = _TAG.sub(" ", _MARKS.sub("", _ESCAPED.sub("", printed))).replace("|", " ")
            if line := _LEADING.sub("", " ".join(bare.split()))[:MAX_LINE]:
                lines.append((number, line))
    return lines


def statements_in(text: str, tables: PastedTables) -> list[Statement]:
    lines, hearsay = plain_lines(text), compile_pattern(tables.hearsay)
    lowered = [line.lower() for _, line in lines]
    found = [statement for form in tables.forms for statement in _matches(form, lines, lowered, hearsay)]
    asks, works, fails = map(compile_pattern, (tables.asks_for_gpu, tables.works, tables.fails))
    read = {statement.line for statement in found if not statement.loose}
    for number, line in lines:
        if number not in read and re.search(r"[^\W\d]{2} [^\W\d]|:$|^\w+$", line):
            values = {"words": "gpu" if asks.search(line) else "other"}
            if len(line) <= _LONGEST_HEADING and (fails.search(line) or works.search(line)):
                values["outcome"] = "fails" if fails.search(line) else "works"
            found.append(Statement(number, values, loose=True))
    found.sort(key=lambda statement: statement.line)
    # Where the text just stops, a version may have lost its label.
    last, unended = lines[-1][0] if lines else 0, text.removesuffix(".")
    cut = last if text[-1:].isalnum() or text.endswith("+") else 0
    return [
        replace(one, values=one.values | {"origin": "prose"}, loose=True)
        if one.line == cut and "+" not in one.values.get("version", "+") and "build" not in one.values
        else one
        for one in found
        if not (one.loose and one.line == last and unended.endswith(_short_version(one)))
    ]


def _short_version(statement: Statement) -> tuple[str, ...]:
    """Its version, where that has two numbers and so may be the start of another."""
    version = statement.values.get("version", "")
    return (version,) if version.count(".") == 1 else ()


def _matches(
    form: Form, lines: Sequence[tuple[int, str]], lowered: Sequence[str], hearsay: re.Pattern[str]
) -> Iterator[Statement]:
    source = form.pattern.replace("<V>", _VERSION)
    pattern, after = compile_pattern(source), compile_pattern(form.after or "")
    words = [word.lower() for word in needed_words(source)]
    may_be_hearsay = form.loose and not {"version", "gpu", "driver"}.isdisjoint(pattern.groupindex)
    for index, (number, line) in enumerate(lines):
        if len(words) == 1 and words[0] not in lowered[index]:
            continue
        matches = list(pattern.finditer(line))
        before = after.search(lines[index - 1][1] if index else "") if matches else None
        if before and not (may_be_hearsay and hearsay.search(line)):
            for match in matches:
                groups = {key: text for key, text in (before.groupdict() | match.groupdict()).items() if text}
                yield Statement(number, form.sets | _tidied(groups), form.of, form.loose)


def _tidied(groups: dict[str, str]) -> dict[str, str]:
    if "name" in groups:
        groups["name"] = canonical(groups["name"])
    if "version" in groups:
        groups["version"] = unquote(groups["version"]).lower()
    return {key: text.strip() for key, text in groups.items()}


def one_environment(
    statements: Sequence[Statement],
    is_judged: Callable[[str], bool],
    capability_of: Callable[[Statement], str | None],
) -> Shown:
    """Return the environment in trouble: the one that is said to fail, else the last that a program reported.

    Another environment starts with the report that contradicts the ones before it.
    """
    parts: list[list[Statement]] = [[]]
    known: dict[str, set[str]] = {}
    for statement in statements:
        claims = dict(_claims(statement, is_judged, capability_of))
        is_further_gpu = statement.values.get("index", "0") != "0"
        if any(value not in known.get(key, {value}) for key, value in claims.items()) and not is_further_gpu:
            start = _start_of_report(parts[-1], statement, claims, is_judged, capability_of)
            parts[-1:] = [parts[-1][:start], parts[-1][start:]]
            known = {}
            for moved in parts[-1]:
                known |= {key: {value} for key, value in _claims(moved, is_judged, capability_of)}
        parts[-1].append(statement)
        for key, value in claims.items():
            known.setdefault(key, set()).add(value)
    chosen = max(reversed(parts), key=lambda part: _trouble(part, is_judged))
    wishes = [one for one in statements if one.values.get("words") == "gpu"]
    return Shown((*chosen, *wishes[:1]), len(parts))


def _claims(
    statement: Statement, is_judged: Callable[[str], bool], capability_of: Callable[[Statement], str | None]
) -> Iterator[tuple[str, str]]:
    """Yield what it says that one environment has only one of."""
    values = statement.values
    if statement.loose:
        return
    yield from ((key, values[key]) for key in ("system", "python", "driver") if key in values)
    yield from ((key, values[key].lower()) for key in ("torch_cuda",) if "." in values.get(key, ""))
    if capability := capability_of(statement):
        yield "gpu", capability
    # pip's and conda's lists can differ in one report, and each can name a package without its label.
    if "version" in values and is_judged(values["name"]):
        version, _, label = values["version"].partition("+")
        name = values["name"] if values["origin"] != "conda" else f"conda's {values['name']}"
        yield name, version
        if label or "build" in values:
            yield f"the build of {name}", label or values["build"]


def _start_of_report(
    part: Sequence[Statement],
    statement: Statement,
    claims: dict[str, str],
    is_judged: Callable[[str], bool],
    capability_of: Callable[[Statement], str | None],
) -> int:
    """Return where, in the part, the lines start that belong with the statement: at their heading, if any."""
    start, line, keys = len(part), statement.line, set(claims)
    for earlier in reversed(part[-_LONGEST_REPORT:]):
        own = {key for key, _ in _claims(earlier, is_judged, capability_of)}
        is_heading = "outcome" in earlier.values
        if own & keys or line - earlier.line > _MOST_LINES_BETWEEN:
            break
        start, line, keys = start - 1, earlier.line, keys | own
        if is_heading:
            break
    return start


def _trouble(part: Sequence[Statement], is_judged: Callable[[str], bool]) -> tuple[bool, int, bool]:
    exact = [one for one in part if not one.loose]
    packages = [one.values for one in exact if "version" in one.values and is_judged(one.values["name"])]
    headings = [one for one in part if "outcome" in one.values and exact and one.line <= exact[0].line]
    outcome = {"works": 0, "fails": 2}[headings[-1].values["outcome"]] if headings else 1
    return bool(packages), outcome, any(values["origin"] == "import" for values in packages)
