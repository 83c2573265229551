"""`resolve --loosen`: move the fewest pins, by the least. Every question is one call of `resolve`.

1. Let go of the pins that the answer blames, and ask again, until a set fits.
2. Put them back, the frameworks first, as many at a time as will go.
3. Move each that will not go back to the nearest version that fits.

`resolve` gives the newest set that fits. So the nearest version below a pin is its first answer, and the
nearest above is found by lowering an upper bound until nothing fits.
"""

from __future__ import annotations

import dataclasses
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cudadoctor.catalog import load_cuda_tables
from cudadoctor.distributions.pins import Pin, diff_of
from cudadoctor.distributions.requested import Requested
from cudadoctor.distributions.requirements import Dependency
from cudadoctor.distributions.user_files import read_user_text
from cudadoctor.model.facts import Facts
from cudadoctor.model.facts.packages import Package, canonical
from cudadoctor.model.loosened import Loosened, MovedPin
from cudadoctor.model.repairs import Progress, Resolution
from cudadoctor.model.tables.cuda import CudaTables
from cudadoctor.model.values import major_of, minor_series, parse_version, release
from cudadoctor.repair.planner.cuda_major import suits_machine
from cudadoctor.repair.planner.sources import with_gpu_builds

Texts = Mapping[Pin, str | None]  # what stands in place of some pins; None leaves one out
_CUDA_IN_NAME = re.compile(r"(?<=[-\[,])(cu|cuda)(\d\d)(\d?x?|[-_]pip)(?=$|[\],])")


def loosen(
    requested: Requested, resolve: Callable[[Requested], Resolution], progress: Callable[[Progress], None]
) -> Loosened:
    as_written = resolve(requested)
    tables = load_cuda_tables(as_written.diagnosis.facts.environment.platform)
    if as_written.fits:
        return Loosened(as_written)
    with tempfile.TemporaryDirectory(prefix="cudadoctor-") as folder:
        return _Search(requested, resolve, progress, as_written, tables, Path(folder)).run()


@dataclass
class _Search:
    requested: Requested
    resolve: Callable[[Requested], Resolution]
    progress: Callable[[Progress], None]
    as_written: Resolution
    tables: CudaTables
    folder: Path
    texts: dict[Pin, str | None] = field(default_factory=dict)  # with these, `fitting` was found
    obstacles: dict[str, Resolution] = field(default_factory=dict)  # why each moved pin cannot go back
    _answers: dict[frozenset[tuple[Pin, str | None]], Resolution] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fitting = self._answers[frozenset()] = self.as_written
        self.facts = self.as_written.diagnosis.facts
        self.pins: dict[str, list[Pin]] = {}
        for pin in sorted(filter(self._can_move, self.requested.pins), key=self._rank):
            self.pins.setdefault(pin.name, []).append(pin)

    def run(self) -> Loosened:
        errors = self.as_written.diagnosis.errors
        needs_older = bool(errors) and all(error.family == "driver-too-old" for error in errors)
        if not ((not needs_older and self._let_go(upwards=True)) or self._let_go(upwards=False)):
            return Loosened(self.as_written)
        loose = [name for name, pins in self.pins.items() if pins[0] in self.texts]
        self._put_back([name for name in loose if not self.tables.is_infrastructure(name)])
        self._put_back(
            [name for name in loose if self.tables.is_infrastructure(name) and not self._is_stale(name)]
        )

        exact = self.resolve(self._as_moved())
        self.fitting = exact if exact.fits else self.fitting
        files = dict.fromkeys(pin.file for pin in self.texts if pin.file)
        return Loosened(
            self.fitting,
            tuple(map(self._moved, self.texts)),
            tuple(diff_of(self.texts)),
            tuple(file for file in files if "--hash" in read_user_text(file)),
        )

    def _let_go(self, *, upwards: bool) -> bool:
        texts: dict[Pin, str | None] = {}
        answer = self.as_written
        while True:
            held = [name for name, pins in self.pins.items() if pins[0] not in texts]
            blamed = _blamed(answer)
            others = [name for name in held if name != "python"]
            names = [name for name in others if name in blamed or self._is_left_out(self.pins[name][0])]
            if not held:
                return False
            for name in names or others or held:
                for pin in self.pins[name]:
                    is_bounded = upwards and (self._is_framework(pin) or name == "python")
                    bounds = f">={pin.version}" if is_bounded else ""
                    texts[pin] = None if self._is_left_out(pin) else self._within(pin, bounds)
            if self._takes(texts):
                return True
            answer = self._ask(texts)

    def _put_back(self, names: Sequence[str]) -> None:
        pins = [pin for name in names for pin in self.pins[name]]
        without = {pin: text for pin, text in self.texts.items() if pin not in pins}
        if not names or self._takes(without):
            return
        if len(names) == 1:
            self.obstacles[names[0]] = self._ask(without)
            self._move(pins)
            return
        # The first is the likeliest to be at fault, and the others depend on where it ends.
        middle = 1 if self._is_framework(pins[0]) else len(names) // 2
        self._put_back(names[:middle])
        self._put_back(names[middle:])

    def _move(self, pins: Sequence[Pin]) -> None:
        """Pin the package to the nearest version that fits. One that has none stays out."""
        first = pins[0]

        def fits_within(bounds: str) -> bool:
            return self._takes({**self.texts, **{pin: self._within(pin, bounds) for pin in pins}})

        def version() -> str:
            found = self._found(Pin(self._head(first), first.kind))
            text = found.version.partition("+")[0] if found else ""
            return (minor_series(text) or "") if first.name == "python" else text

        if first.kind == "index" or not (version() or (self.texts[first] is None and fits_within(""))):
            self.texts |= dict.fromkeys(pins)
            return
        lowest = max((pin.version or "" for pin in pins), key=release)
        while _is_below(lowest, newest := version()) and fits_within(f">={lowest},<{newest}"):
            if not _is_below(version(), newest):
                break  # the pin has no say, as where conda supplies the package
            if (middle := _between(lowest, version())) and not fits_within(f">={lowest},<{middle}"):
                lowest = middle
        exact = ("=" if first.kind == "conda" else "==") + version()
        found = self._found(first)
        if found and found.build.startswith("cuda") and "cuda" in first.text.removeprefix(first.head):
            exact += "=cuda*"  # as before, it keeps conda's CPU builds out
        self.texts |= {pin: pin.with_bounds(self._head(pin), exact) if version() else None for pin in pins}

    def _takes(self, texts: Texts) -> bool:
        """Go on from these texts, if a set fits them."""
        answer = self._ask(texts)
        if not answer.fits or self._fits_for_lack_of_facts(answer):
            return False
        self.texts, self.fitting = dict(texts), answer
        return True

    def _ask(self, texts: Texts) -> Resolution:
        key = frozenset(texts.items())
        if key not in self._answers:
            self.progress(Progress("trying", requirements=tuple(filter(None, texts.values()))[:3]))
            self._answers[key] = self.resolve(self._requested(texts))
        return self._answers[key]

    def _requested(self, texts: Texts) -> Requested:
        def moved(own: Sequence[str], kind: str) -> list[str]:
            new = {pin.text: text for pin, text in texts.items() if pin.kind == kind}
            return list(filter(None, (new.get(text, text) for text in own)))

        requested = self.requested
        options = moved(requested.options, "index")
        if any(pin.kind == "constraint" for pin in texts):
            file = self.folder / f"constraints-{len(self._answers)}.txt"
            file.write_text("".join(f"{text}\n" for text in self._constraints(texts)), "utf-8")
            options = [*(option for option in options if not option.startswith("-c ")), f"-c {file}"]
        wheels, conda = moved(requested.wheels, "wheel"), moved(requested.conda, "conda")
        return dataclasses.replace(requested, wheels=wheels, conda=conda, options=options)

    def _as_moved(self) -> Requested:
        """The moved pins. Constraints become requirements, so that no command names our own file."""
        moved = self._requested(self.texts)
        if not any(pin.kind == "constraint" for pin in self.texts):
            return moved
        used = [text for text in self._constraints(self.texts) if self._found(Pin(text, "constraint"))]
        return dataclasses.replace(moved, wheels=[*moved.wheels, *used], options=moved.options[:-1])

    def _constraints(self, texts: Texts) -> list[str]:
        own = (pin for pin in self.requested.pins if pin.kind == "constraint")
        return list(filter(None, (texts.get(pin, pin.text) for pin in own)))

    def _within(self, pin: Pin, bounds: str) -> str:
        excluded = [f"!={version}" for sign, version in Dependency(pin.text).bounds if sign == "!="]
        return pin.with_bounds(self._head(pin), ",".join(filter(None, [bounds, *excluded])))

    def _head(self, pin: Pin) -> str:
        """Its name and extras, for the nearest CUDA major that suits the machine."""
        named = _CUDA_IN_NAME.search(pin.head)
        majors = [major for major in self.tables.majors if suits_machine(major, self.facts, self.tables)]
        if not (named and majors) or (int(named[2]) in majors and named[3] in ("", "x")):
            return pin.head
        major = min(majors, key=lambda major: abs(major - int(named[2])))
        for spec in self.tables.frameworks:
            if "[" not in pin.head and any(re.fullmatch(pattern, pin.name) for pattern in spec.packages):
                name = Dependency(with_gpu_builds([spec.name], major, self.tables)[0]).name
                if _CUDA_IN_NAME.search(name):
                    return name
        return _CUDA_IN_NAME.sub(rf"\g<1>{major}{'x' * named[3].endswith('x')}", pin.head)

    def _found(self, pin: Pin) -> Package | None:
        return self.fitting.diagnosis.facts.package(pin.name, "conda" if pin.kind == "conda" else None)

    def _fits_for_lack_of_facts(self, answer: Resolution) -> bool:
        """Whether a framework went back to a release so old that nothing is known against it."""
        return any(
            framework.backend in ("cuda", "unknown")
            and not (framework.cuda or framework.extends)
            and self._is_framework(pin)
            and _is_below(framework.version, pin.version or "")
            for framework in answer.diagnosis.facts.frameworks
            for pin in self.pins.get(framework.package.name, ())
        )

    def _can_move(self, pin: Pin) -> bool:
        if pin.kind == "index":
            names = self.tables.build_names
            folder = re.search(names.folder, pin.text.strip("'\""))
            return bool(folder and any(re.fullmatch(label, folder[1]) for label in names.labels.values()))
        return bool(pin.version) and (
            pin.kind == "conda" or Dependency(pin.text).applies(self.facts.environment)
        )

    def _is_framework(self, pin: Pin) -> bool:
        return any(
            spec.builds
            and not spec.extends
            and any(re.fullmatch(name, pin.name) for name in (*spec.packages, *spec.conda))
            for spec in self.tables.frameworks
        )

    def _is_left_out(self, pin: Pin) -> bool:
        """Whether to search without it. A framework brings its CUDA libraries, under whatever names."""
        return pin.kind == "index" or self.tables.is_infrastructure(pin.name)

    def _is_stale(self, library: str) -> bool:
        """Whether it is for a CUDA major that nothing uses any more. It could overwrite its successor."""
        facts, major = self.fitting.diagnosis.facts, self.tables.wheel_major(library)
        in_use = {major_of(framework.cuda) for framework in facts.frameworks if framework.cuda}
        return bool(major and in_use and major not in in_use and not facts.package(library))

    def _rank(self, pin: Pin) -> tuple[bool, ...]:
        """The order of putting back: the earlier a pin, the more the others give way to it."""
        return pin.name != "python", not self._is_framework(pin), pin.kind == "index"

    def _moved(self, pin: Pin) -> MovedPin:
        new, obstacle = self.texts[pin], self.obstacles.get(pin.name)
        if obstacle is None:
            return MovedPin(pin.name, pin.text, new, pin.file, "Nothing uses its CUDA major any more.")
        found = self._found(Pin(new, pin.kind)) if new else None
        named = _blamed(obstacle) if obstacle.refusal else set()
        # The pins that were settled after it only follow it.
        later = list(self.obstacles)[list(self.obstacles).index(pin.name) :]
        conflicts = tuple(name for name in self.pins if name in named and name not in later)
        errors = obstacle.diagnosis.errors
        return MovedPin(
            pin.name,
            pin.text,
            new,
            pin.file,
            fault=errors[0].message if errors else None,
            conflicts=conflicts,
            refusal=None if conflicts else obstacle.refusal,
            build=found.version if found and "+" in found.version else None,
        )


def _blamed(answer: Resolution) -> set[str]:
    """The packages in the solver's refusal, or else the faulty ones, their dependents and their needs."""
    if answer.refusal:
        return set(map(canonical, re.findall(r"[A-Za-z](?:[\w.-]*\w)?", answer.refusal)))
    facts, faulty = answer.diagnosis.facts, set[str]()
    if answer.fits:  # only for lack of facts
        faulty |= {framework.package.name for framework in facts.frameworks if not framework.code}
    for error in answer.diagnosis.errors:
        framework = facts.framework(error.subject)
        faulty |= {error.subject, *(framework.variants if framework else ())}
        faulty |= {goal.package for goal in error.goals if goal.package}
    needed = {package.name for package in facts.packages if faulty.intersection(package.required_by)}
    return _with_dependents(faulty, facts) | needed


def _with_dependents(names: set[str], facts: Facts) -> set[str]:
    more = {other for package in facts.packages if package.name in names for other in package.required_by}
    return names if more <= names else _with_dependents(names | more, facts)


def _is_below(version: str, other: str) -> bool:
    one, two = parse_version(version), parse_version(other)
    return bool(one and two and one < two)


def _between(low: str, high: str) -> str | None:
    """A version about halfway, by the first number in which the two differ."""
    lows, highs = (*release(low), 0, 0, 0), release(high)
    for place, (one, two) in enumerate(zip(lows, highs, strict=False)):
        if one != two:
            middle = ".".join(map(str, (*highs[:place], (one + two + 1) // 2)))
            return middle if _is_below(low, middle) and _is_below(middle, high) else None
    return None
