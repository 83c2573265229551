"""Check an expression's names and types, and turn it into a function of the facts.

Python's `ast` parses the text. `_compile` then accepts only the few kinds of node that the language has, and
gives for each a type and a function. No text of a rule is passed to `eval`. The names come from
model/subjects, and logic.py has the three-valued operations.

A new function needs a case in `_call`, its operation in logic.py, and a line in docs/rules.md.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from cudadoctor.expressions import logic
from cudadoctor.expressions.members import read_member
from cudadoctor.model.facts.frameworks import Framework
from cudadoctor.model.facts.libraries import LocatedFile
from cudadoctor.model.rules import Subject
from cudadoctor.model.subjects import NAMES, Name
from cudadoctor.model.subjects.types import BOOL, INT, TABLES, TEXT, VERSION, VERSION_MEMBERS, Type
from cudadoctor.model.values import Record, Unknown, release

MAX_LENGTH = 1000
MAX_NODES = 200  # which bounds the depth of every walk, too
# How the reason for an unknown outcome speaks of a member.
_SPOKEN: dict[tuple[type | None, str], str] = {
    (Framework, "backend"): "what {0.label} is built for",
    (LocatedFile, "cuda_major"): "the CUDA version of {0.path}",
}
# And of a fact that a rule compares.
_COMPARED = {
    "code.ptx": "the version of its PTX code",
    "compiler.architecture.first": "the first CUDA that supports this GPU",
    "compiler.architecture.last": "the last CUDA that supports this GPU",
    "compiler.need.found.cuda_major": "the CUDA version of its compiler",
    "compiler.need.found.version": "the version of its compiler",
    "compiler.target.first": "the first CUDA that supports this GPU",
    "driver.count": "the number of GPUs",
    "driver.cuda": "the driver's CUDA version",
    "driver.cuda_below": "the driver's CUDA version",
    "driver.own_cuda": "the driver's own CUDA version",
    "driver.start_seconds": "the time that the driver takes to start",
    "found.nvjitlink.version": "the version of nvJitLink",
    "found.nvvm.version": "the version of NVVM",
    "framework.cuda": "the CUDA version that it is built for",
    "gpu.capability": "the GPU's compute capability",
    "host.shared_memory.free_mib": "the free space in /dev/shm",
    "need.found.version": "the version of a library that it loads",
    "need.minimum": "the oldest library version that it accepts",
    "need.own_version": "the version of the environment's own library",
    "packages['nvidia-cudnn-cu12']": "the version of nvidia-cudnn-cu12",
    "ptx.ptx": "the version of the PTX code that it makes",
    "rival.copy.version": "the version of a library that another package loads",
    "run.driver_ptx": "the newest PTX code that the driver reads",
    "spec.skips_compiler_before": "the oldest compiler that it uses",
    "toolchain.gcc_limit": "the newest gcc that this nvcc accepts",
    "toolchain.host_compiler.version": "the version of gcc",
    "toolchain.nvcc.version": "the version of nvcc",
}

Scope = Mapping[str, object]


class ExpressionError(ValueError):
    pass


class Expression(Record, frozen=True):
    type: Type
    evaluate: Callable[[Scope], object]


@cache
def compile_expression(text: str, subject: Subject) -> Expression:
    return _compile(parse(text), NAMES[subject])


def variables_named_in(text: str) -> Iterator[str]:
    for node in ast.walk(parse(text)):
        match node:
            case ast.Attribute(value=ast.Name(id="variables"), attr=name):
                yield name
            case ast.Subscript(value=ast.Name(id="variables"), slice=ast.Constant(value=str() as name)):
                yield name


def parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression may have {MAX_LENGTH} characters at most")
    try:
        # Doubling the backslashes makes every string raw, as its regular expressions need.
        tree = ast.parse(f"({text}\n)".replace("\\", "\\\\"), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"`{text}` is not an expression") from None
    # Each term has a character of its own, so a short text needs no counting.
    if len(text) > MAX_NODES and sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
        raise ExpressionError(f"an expression may have {MAX_NODES} terms at most")
    return tree


def compile_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ExpressionError(f"`{text}` is not a regular expression: {error}") from None


def _compile(node: ast.expr, names: Mapping[str, Name]) -> Expression:
    match node:
        case ast.Constant(value=bool() | int() | str() as constant):
            return Expression({bool: BOOL, int: INT, str: TEXT}[type(constant)], lambda _: constant)
        case ast.Constant(value=float()):
            raise ExpressionError("write a version in quotes: as a number, 12.10 would be 12.1")
        case ast.Name(id=name):
            if name not in names:
                raise _unknown_name(name, names)
            return Expression(names[name].type, lambda scope: scope.get(name))
        case (
            ast.Attribute(value=owner, attr=name)
            | ast.Subscript(value=owner, slice=ast.Constant(value=str() as name))
        ):
            return _member(_compile(owner, names), name)
        case ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items):
            return _list([_compile(item, names) for item in items])
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = _compile(operand, names)
            return Expression(BOOL, lambda scope: logic.negate(inner.evaluate(scope)))
        case ast.BoolOp(op=connective, values=values):
            return _connected(
                [_compile(value, names) for value in values], is_or=isinstance(connective, ast.Or)
            )
        case ast.Compare(ops=[operation], comparators=[right]) if not isinstance(
            operation, ast.Is | ast.IsNot
        ):
            return _comparison(node, type(operation), _compile(node.left, names), _compile(right, names))
        case ast.Call(func=ast.Name(id=function), args=arguments, keywords=[]):
            return _call(function, arguments, names)
    raise ExpressionError(f"`{ast.unparse(node)}` is not allowed in a rule")


def _unknown_name(name: str, known: Mapping[str, object]) -> ExpressionError:
    return ExpressionError(f"unknown name `{name}`; here there are: {', '.join(known) or 'none'}")


def _member(owner: Expression, name: str) -> Expression:
    if owner.type == VERSION:
        if name not in VERSION_MEMBERS:
            raise _unknown_name(name, VERSION_MEMBERS)
        return Expression(
            VERSION_MEMBERS[name], lambda scope: logic.version_member(owner.evaluate(scope), name)
        )
    found = owner.type.member(name)
    if found is None:
        raise _unknown_name(name, owner.type.members)
    return Expression(
        found, lambda scope: read_member(owner.evaluate(scope), owner.type, name, scope.get(TABLES))
    )


def _connected(parts: list[Expression], *, is_or: bool) -> Expression:
    def evaluate(scope: Scope) -> object:
        return logic.connect((part.evaluate(scope) for part in parts), decisive=is_or)

    return Expression(BOOL, evaluate)


def _list(items: list[Expression]) -> Expression:
    if len({item.type for item in items}) > 1:
        raise ExpressionError("a list holds values of one type")
    return Expression(Type("list", items[0].type), lambda scope: tuple(i.evaluate(scope) for i in items))


def _comparison(node: ast.Compare, operation: type, left: Expression, right: Expression) -> Expression:
    sides = {left.type, right.type}
    if operation in (ast.In, ast.NotIn):
        fits = right.type.kind == "list" and right.type.item == left.type != VERSION
    elif VERSION in sides:
        literals = [side.value for side in (node.left, *node.comparators) if isinstance(side, ast.Constant)]
        fits = sides <= {VERSION, TEXT} and all(release(str(literal)) for literal in literals)
        left, right = _as_version(left), _as_version(right)
    else:
        fits = sides == {INT} or (operation not in logic.ORDERINGS and sides in ({TEXT}, {BOOL}))
    if not fits:
        raise ExpressionError(
            f"`{ast.unparse(node)}` cannot compare {left.type} with {right.type} in this way"
        )
    is_ordering = operation in logic.ORDERINGS  # no other names a side, and the names are slow to make
    names = (_fact_name(node.left), _fact_name(node.comparators[0])) if is_ordering else ("", "")
    return Expression(BOOL, lambda s: logic.compare(operation, left.evaluate(s), right.evaluate(s), names))


def _fact_name(node: ast.expr) -> str:
    """Return the fact in words, less a version's part. One that only a user's rule names keeps its name."""
    is_part = isinstance(node, ast.Attribute) and node.attr in VERSION_MEMBERS
    name = ast.unparse(node).rpartition(".")[0] if is_part else ast.unparse(node)
    return _COMPARED.get(name, name)


def _as_version(text: Expression) -> Expression:
    return Expression(text.type, lambda scope: logic.version_key(text.evaluate(scope)))


def _call(function: str, arguments: list[ast.expr], names: Mapping[str, Name]) -> Expression:
    first = _compile(arguments[0], names) if arguments else Expression(BOOL, bool)
    match function, arguments:
        case "present", [_]:
            return Expression(BOOL, lambda scope: logic.present(first.evaluate(scope)))
        case "len", [_] if first.type.kind in ("list", "text"):
            return Expression(INT, lambda scope: logic.length(first.evaluate(scope)))
        case "matches", [_, ast.Constant(value=str() as text)] if first.type in (TEXT, VERSION):
            pattern = compile_pattern(text)
            return Expression(BOOL, lambda scope: logic.matches(first.evaluate(scope), pattern))
        case "known", [ast.Attribute(value=owner, attr=name)]:
            return _known(first, _compile(owner, names), name)
    raise ExpressionError(
        'the functions are present(x), known(x.name), len(list) and matches(text, "pattern")'
    )


def _known(member: Expression, owner: Expression, name: str) -> Expression:
    """Return the member, which is unknown where its owner is there and gives no value for it."""

    def evaluate(scope: Scope) -> object:
        value, record = member.evaluate(scope), owner.evaluate(scope)
        if record is None or value not in (None, "unknown"):
            return value
        wording = _SPOKEN.get((owner.type.record, name)) if isinstance(record, Record) else None
        return Unknown(f"{wording.format(record) if wording else name} could not be read")

    return Expression(member.type, evaluate)
