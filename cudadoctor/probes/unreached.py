"""What a package's import did not reach.

- Its compiled module is imported through the package's own module that imports it, as in a program.
- The modules that much of it rests on are imported, since packages such as transformers load them late.
- An import that stopped for want of a GPU is tried again, with stand-ins that say that there is one.
- Code that runs only beside a GPU is read, not run: only its imports of other GPU packages are carried out.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import os
import re
import sys
from collections import Counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any, Iterable, Iterator

    from cudadoctor.probes.runner import Channel

_NOT_THE_LIBRARY = re.compile(
    r"__main__|__pycache__|setup|conftest|tests?|test_.*|examples?|benchmarks?|scripts"
)
_IMPORT = re.compile(r"\n(?:from|import) (\.*)([\w.]*)")
_MOST_CENTRAL, _LEAST_IMPORTERS, _LEAST_SHARE = 3, 4, 0.05
_ABOUT_A_GPU = "(?i:cuda|gpu|triton|device|accelerator)"
_ASKS_FOR_A_GPU = re.compile(rf"\n(?:if |elif |\w+(?:: bool)? = )(?:\(\n)?.*{_ABOUT_A_GPU}")


class SkipTest(Exception):
    pass


def probe(request: dict[str, Any], channel: Channel) -> None:
    top = request["module"].partition(".")[0]
    if request["failure"]:
        lacks_gpu = top not in sys.modules and re.search(request["needs_gpu"], request["failure"])
        if lacks_gpu and request["with_a_gpu"]:
            import_as_beside_a_gpu(top, request, channel)
        return
    if request["compiled"] and os.path.realpath(request["compiled"][0]) not in channel.mapped_files():
        reach_compiled(top, request["compiled"], channel)
    if request["framework"]:
        for module in central_modules(top, request["framework"]):
            channel.say(if_mismatched=[f"import {module}"])
            with channel.step(f"import {module}"):
                importlib.import_module(module)
    if request["with_a_gpu"]:
        with answering(request["with_a_gpu"]):
            error = GpuCodeReader(request["module"], request["siblings"]).first_error()
        if error:
            with channel.step("an import that it makes only beside a GPU"):
                raise error


def import_as_beside_a_gpu(top: str, request: dict[str, Any], channel: Channel) -> None:
    """Anything else may come of the pretence, so only what another package has dropped counts."""
    try:
        with answering(request["with_a_gpu"]), stand_in_drivers(request["driver_setters"]):
            importlib.import_module(top)
    except Exception as error:
        others = {name for name in sys.modules if name != top}
        if was_dropped(error, others):
            with channel.step(f"import {top}, as beside a GPU"):
                raise


@contextlib.contextmanager
def stand_in_drivers(setters: dict[str, str]) -> Iterator[None]:
    """Give each of these modules a driver that answers anything."""
    from unittest import mock

    with contextlib.ExitStack() as stack:
        for module in filter(sys.modules.__contains__, setters):
            name, setter = setters[module].split(".")
            holder = getattr(sys.modules[module], name)
            stack.enter_context(mock.patch.dict(vars(holder)))
            getattr(holder, setter)(mock.MagicMock())
        yield


def central_modules(package: str, framework: str) -> list[str]:
    """The modules that call the framework and that much of the package imports, if not yet loaded."""
    importers: Counter[str] = Counter()
    callers, total = set(), 0
    for module, path, text in sources_of(package):
        total += 1
        holder = module if path.endswith("__init__.py") else module.rpartition(".")[0]
        starts = _IMPORT.findall(f"\n{text}")
        importers.update({whole_name(name, len(dots), holder) for dots, name in starts})
        if any(name.partition(".")[0] == framework and not dots for dots, name in starts):
            callers.add(module)
    least = max(_LEAST_IMPORTERS, total * _LEAST_SHARE)
    central = [name for name, count in importers.most_common() if name in callers and count >= least]
    return [name for name in central[:_MOST_CENTRAL] if name not in sys.modules]


def reach_compiled(top: str, binaries: list[str], channel: Channel) -> None:
    sources = sorted(sources_of(top), key=lambda source: (source[0].count("."), len(source[2])))
    for binary in binaries:
        stem = os.path.basename(binary).partition(".")[0]
        for module, path, text in sources:
            if module not in sys.modules and stem in text and (lines := lines_that_import(stem, text)):
                with channel.step(f"import {module}"):
                    import_for_its_binary(module, path, lines)
                return


def import_for_its_binary(module: str, path: str, lines: list[int]) -> None:
    try:
        importlib.import_module(module)
    except Exception as error:
        # The module may serve an optional use, so only the binary's own failure counts.
        entries = entries_of(error.__traceback__)
        if not any(
            entry.tb_frame.f_code.co_filename == path and entry.tb_lineno in lines for entry in entries
        ):
            raise SkipTest(f"it stopped before its compiled module: {error}") from None
        raise


def sources_of(package: str) -> Iterator[tuple[str, str, str]]:
    """Each module's name, file and text."""
    for root in getattr(sys.modules[package], "__path__", ()):
        for folder, folders, files in os.walk(root):
            folders[:] = [name for name in folders if is_library_code(name)]
            parents = [package, *filter(None, folder[len(root) :].split(os.sep))]
            for name, suffix in map(os.path.splitext, files):
                if suffix == ".py" and is_library_code(name):
                    path = os.path.join(folder, name + suffix)
                    yield ".".join(parents if name == "__init__" else [*parents, name]), path, text_of(path)


def is_library_code(name: str) -> bool:
    return name.isidentifier() and not _NOT_THE_LIBRARY.fullmatch(name)


def lines_that_import(stem: str, text: str) -> list[int]:
    """The lines on which a module imports one of this name as it loads, outside any condition."""
    lines = []
    for statement in statements_of(text):
        for inner in statement.body if isinstance(statement, ast.Try) else [statement]:
            if any(stem in name.split(".") for name in imported_by(inner, "")):
                lines.append(inner.lineno)
    return lines


@contextlib.contextmanager
def answering(answers: dict[str, str]) -> Iterator[None]:
    """Have each of these functions give that answer, where its module is loaded."""
    with contextlib.ExitStack() as stack:
        for function, answer in answers.items():
            holder, _, name = function.rpartition(".")
            if hasattr(sys.modules.get(holder), name):
                stack.callback(setattr, sys.modules[holder], name, getattr(sys.modules[holder], name))
                setattr(sys.modules[holder], name, lambda *_, said=answer, **__: ast.literal_eval(said))
        yield


class GpuCodeReader:
    """Follows each condition of a package's modules the way that it would go beside a GPU."""

    def __init__(self, package: str, siblings: list[str]) -> None:
        self._top = package.partition(".")[0]
        self._siblings = {name.partition(".")[0] for name in siblings} - {self._top}
        self._flags: dict[str, bool] = {}  # variables that would be true, by name, as modules pass them on
        self._read: set[str] = set()

    def first_error(self) -> ImportError | None:
        # Modules stand in the order in which they finished loading, so a flag is set before its use.
        for name, module in list(sys.modules.items()):
            path = vars(module).get("__file__") if name.partition(".")[0] == self._top and module else None
            text = text_of(path) if path and path.endswith(".py") else ""
            if not _ASKS_FOR_A_GPU.search(f"\n{text}"):
                continue
            about_a_gpu = [each for each in statements_of(text) if self._is_about_a_gpu(each)]
            try:
                self._follow(about_a_gpu, dict(vars(module)))
            except ImportError as error:
                return error
        return None

    @staticmethod
    def _is_about_a_gpu(statement: ast.stmt) -> bool:
        asks = statement.test if isinstance(statement, ast.If) else statement
        return isinstance(statement, (ast.If, ast.Assign)) and bool(re.search(_ABOUT_A_GPU, ast.dump(asks)))

    def _follow(self, statements: Iterable[ast.stmt], names: dict[str, Any]) -> None:
        """What stands in a `try` or in a function is passed over: it may fail, or never run."""
        for statement in statements:
            if isinstance(statement, ast.If):
                holds = self._value(statement.test, names)
                if holds is not None:
                    self._follow(statement.body if holds else statement.orelse, names)
            elif isinstance(statement, ast.Assign):
                flag = getattr(statement.targets[0], "id", "")
                if names.get(flag) is False and self._value(statement.value, names):
                    self._flags[flag] = True
            else:
                self._follow_import(statement, names)

    def _value(self, test: ast.expr, names: dict[str, Any]) -> bool | None:
        used = {node.id for node in ast.walk(test) if isinstance(node, ast.Name)}
        fresh = {
            name: self._flags.get(name) or without_cache(names[name], name) for name in used & set(names)
        }
        try:
            return bool(eval(compile(ast.Expression(test), "<condition>", "eval"), {**names, **fresh}))
        except Exception:
            return None

    def _follow_import(self, statement: ast.stmt, names: dict[str, Any]) -> None:
        modules = imported_by(statement, names.get("__package__") or "")
        tops = {module.partition(".")[0] for module in modules}
        unread = [module for module in modules if self._read_if_unloaded(module)] if self._top in tops else []
        if modules and not unread and all(top in sys.modules or top in self._siblings for top in tops):
            try:
                exec(compile(ast.Module([statement], []), names["__file__"], "exec"), names)
            except Exception as error:
                if tops <= self._siblings and is_the_statements_own(error) and was_dropped(error, tops):
                    raise

    def _read_if_unloaded(self, module: str) -> bool:
        """Read a module of the package that is not loaded, after its parents. False if there is none such."""
        parent, _, name = module.rpartition(".")
        if module in sys.modules or module in self._read or not parent:
            return module in self._read
        was_parent_read = self._read_if_unloaded(parent)
        for root in getattr(sys.modules[self._top], "__path__", ()):
            start = os.path.join(root, *parent.split(".")[1:], name)
            for path, package in ((os.path.join(start, "__init__.py"), module), (f"{start}.py", parent)):
                if os.path.isfile(path):
                    self._read.add(module)
                    names = {"__name__": module, "__package__": package, "__file__": path}
                    self._follow(statements_of(text_of(path)), names)
                    return True
        return was_parent_read


def is_the_statements_own(error: Exception) -> bool:
    files = [entry.tb_frame.f_code.co_filename for entry in entries_of(error.__traceback__)]
    return len([file for file in files if file != __file__ and os.path.isabs(file)]) <= 1


def was_dropped(error: Exception, siblings: set[str]) -> bool:
    """Whether it asks for what one of these packages does not have, even beside a GPU."""
    if not isinstance(error, ImportError) or (error.name or "").partition(".")[0] not in siblings:
        return False
    if isinstance(error, ModuleNotFoundError):
        return True
    named = re.search(r"cannot import name '(\w+)'", str(error))
    source = text_of(error.path) if error.path and error.path.endswith(".py") else None
    return bool(named and source is not None and not re.search(rf"\b{named[1]}\b|import \*", source))


def without_cache(value: Any, name: str) -> Any:
    """The function inside a decorator, which would give the answer that it got with no GPU."""
    with contextlib.suppress(Exception):
        inner = [getattr(value, "__wrapped__", None)]
        inner += [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return next(each for each in inner if getattr(each, "__name__", None) == name)
    return value


def imported_by(statement: ast.stmt, package: str) -> list[str]:
    """The whole names that a statement imports. After `from`, each may be a module or a name in one."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if not isinstance(statement, ast.ImportFrom):
        return []
    start = whole_name(statement.module or "", statement.level, package)
    return [f"{start}.{alias.name}" for alias in statement.names]


def whole_name(module: str, dots: int, package: str) -> str:
    return ".".join(filter(None, (package.rsplit(".", dots - 1)[0] if dots else "", module)))


def statements_of(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        return []


def text_of(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
    return ""


def entries_of(entry: TracebackType | None) -> Iterator[TracebackType]:
    while entry:
        yield entry
        entry = entry.tb_next
