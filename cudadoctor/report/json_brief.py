"""The answers of `mcp`: the commands' JSON, cut down to what an agent needs for its next step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cudadoctor.json_text import to_json
from cudadoctor.report.terminal import public_value

Document = Mapping[str, Any]

USUAL_BYTES = 3800  # under 4 kB with the protocol's envelope
MOST_BYTES = 12_000
_ANY = 1 << 30
# The items of a list and the characters of a text, from the most generous. The first that fits is taken.
_LIMITS = ((_ANY, _ANY), (20, 1200), (12, 800), (8, 600), (5, 400), (3, 300), (2, 200), (1, 120))
# Half of a command or of a repair does harm, so these stay whole, or go whole where nothing else helps.
_WHOLE = ("steps", "commands", "repair", "next_step", "diff")
_BESIDE_THE_WHOLE = 1500  # the bytes that are left for the rest
_LONGEST_ERROR = 1200


def check_answer(document: Document, fix: Sequence[str] | None) -> str:
    """`fix` is the command line that would repair it, where it is an installed environment."""
    roots = [finding for finding in document["findings"] if not finding["caused_by"]]
    faults = [finding for finding in roots if finding["severity"] != "info"]
    steps = {to_json(step): step for fault in faults for step in fault["steps"]}  # faults can share one
    unknown = [f"{check['subject']}: {check['reason']}" for check in document["checks"] if "reason" in check]
    answer = _without(document, "findings", "packages", "tests", "checks") | {
        "findings": [_without(fault, "family", "steps") for fault in faults],
        **_repair(list(steps.values()), fix),
        "notes": [finding["message"] for finding in roots if finding["severity"] == "info"],
        "unknown": list(dict.fromkeys(unknown)),
        "checks": Counter(check["outcome"] for check in document["checks"]),
    }
    if document["status"] == "error":
        answer = _without(answer, "causes", "next_step")  # of pasted text; its findings and steps say more
    return _fitted(answer, USUAL_BYTES * max(1, len(faults)))


def plan_answer(document: Document, fix: Sequence[str]) -> str:
    return _fitted({**document, **_repair(document["steps"], fix)})


def explain_answer(document: Document) -> str:
    return _fitted(_without(document, "rule"))


def resolve_answer(document: Document) -> str:
    wanted = [f"{each['name']} {each['version']}" for each in document["packages"] if each["wanted"]]
    return _fitted({**document, "packages": wanted})


def why_answer(document: Document) -> str:
    searches = [
        _without(search, "who", "stops")
        | {
            "looks_in": list(dict.fromkeys(stop["variable"] or stop["via"] for stop in search["stops"])),
            "winner": search["winner"]
            and {key: search["winner"][key] for key in ("path", "via", "variable")},
        }
        for search in document.get("searches", ())
    ]
    return _fitted({**document, "searches": searches})


def error_answer(message: str) -> str:
    return _shortened(message, _LONGEST_ERROR)


def _repair(steps: Sequence[Document], fix: Sequence[str] | None) -> Document:
    if not (fix and any(step["safety"] != "manual" for step in steps)):
        return {"steps": steps}
    return {"steps": steps, "repair": public_value(fix)}


def _without(document: Document, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in keys}


def _fitted(answer: Document, room: int = USUAL_BYTES) -> str:
    uncut = _cut(_without(answer, "schema"), _ANY, _ANY)
    whole = {key: uncut[key] for key in _WHOLE if key in uncut}
    while _size(whole) > MOST_BYTES - _BESIDE_THE_WHOLE:
        del whole[max(whole, key=lambda key: _size(whole[key]))]
    room = min(max(room, _size(whole) + _BESIDE_THE_WHOLE), MOST_BYTES)
    for items, characters in _LIMITS:
        brief = _cut(_without(uncut, *_WHOLE), items, characters) | whole
        if brief != uncut:
            brief["shortened"] = "Parts are left out. The command line gives all, with --format json."
        if _size(brief) <= room:
            break
    return _text(brief)


def _cut(value: Any, items: int, characters: int, key: str = "") -> Any:
    """Return the value within those limits, and without the keys that say nothing."""
    if key == "command":
        return value
    if isinstance(value, dict):
        kept = {name: item for name, item in value.items() if item not in (None, "", [], (), {})}
        return {name: _cut(item, items, characters, name) for name, item in kept.items()}
    if isinstance(value, list):
        more = [f"… and {len(value) - items} more"] if len(value) > items else []
        return [*(_cut(item, items, characters) for item in value[:items]), *more]
    return _shortened(value, characters) if isinstance(value, str) else value


def _shortened(text: str, characters: int) -> str:
    """Keep both ends, since a path's file and an error's cause come last."""
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]} … {text[-half:]}"


def _text(value: object) -> str:
    # A path's bytes that are no UTF-8 cannot be sent. Their escapes are still JSON.
    return to_json(value, ascii_only=False).encode(errors="backslashreplace").decode()


def _size(value: object) -> int:
    """Return its bytes as they are sent, in a JSON string."""
    return len(_text(_text(value)).encode())
