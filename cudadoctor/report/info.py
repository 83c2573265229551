"""The report of `info`, as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from cudadoctor.model.facts.driver import Gpu
from cudadoctor.model.survey.answers import ComponentInfo, InfoResult, Winner
from cudadoctor.model.survey.records import Nvrtc
from cudadoctor.report.paths import origin
from cudadoctor.report.terminal import Line, Span, wrapped

Row = tuple[str, Span]
_COLUMN = 22
_ABSENT = ("none", "dim")


def info_lines(info: InfoResult) -> Iterator[Line]:
    sections = {
        "System": _system(info),
        "Driver and GPUs": _driver(info),
        "Toolkits": _toolkits(info),
        "Frameworks": (
            (f.name, f"{f.package.label}, {f.backend} build{f' ({f.built_for})' if f.built_for else ''}")
            for f in info.frameworks
        ),
        "Libraries and tools": (row for part in info.libraries for row in _part(part)),
        "NVRTC": (row for nvrtc in info.nvrtc for row in _nvrtc(nvrtc)),
        "As CuPy tells": ((item.name, _failed(item.error) or item.value or "") for item in info.cupy),
        "CUDA packages": (("", f"{p.label} ({p.manager})") for p in info.packages),
        "Variables": (("", f"{name}={value}") for name, value in info.variables.items()),
        "Incomplete": (("", gap) for gap in info.incomplete),
    }
    for title, rows in sections.items():
        yield from _section(title, rows)


def _section(title: str, rows: Iterable[Row]) -> Iterator[Line]:
    table = list(rows)
    column = _COLUMN if any(label for label, _ in table) else 0
    if table:
        yield []
        yield [(title, "bold")]
    for label, text in table:
        yield ["  ", (f"{label} ".ljust(column) if column else "", "cyan"), text]


def _system(info: InfoResult) -> Iterator[Row]:
    yield "OS", info.os
    yield "Python", info.python
    yield from ((name, version or _ABSENT) for name, version in info.python_packages.items())
    yield "platform", info.platform or _ABSENT


def _driver(info: InfoResult) -> Iterator[Row]:
    yield "driver version", info.driver_version or ("unknown", "dim")
    yield "driver's CUDA", info.driver_cuda or ("unknown", "dim")
    yield "driver library", info.driver_path or _ABSENT
    if error := _failed(info.driver_error):
        yield "", error
    yield from ((f"GPU {gpu.index}", _gpu(gpu)) for gpu in info.gpus)
    if not info.gpus:
        yield "GPUs", _ABSENT


def _gpu(gpu: Gpu) -> str:
    capability = gpu.gfx or (gpu.capability and f"compute capability {gpu.capability}")
    parts = (
        gpu.name,
        capability,
        gpu.memory_mib and f"{gpu.memory_mib} MiB",
        gpu.pci_id and f"PCI {gpu.pci_id}",
    )
    return ", ".join(part for part in parts if part)


def _toolkits(info: InfoResult) -> Iterator[Row]:
    yield "CUDA root", info.cuda_root or _ABSENT
    yield "nvcc", info.nvcc or _ABSENT
    yield "include folders", ", ".join(info.include_folders) or _ABSENT
    yield from ((f"CUDA {t.version or '(unknown)'}", f"{t.root} ({t.origin})") for t in info.toolkits)
    if info.platform == "ROCm" or info.rocm_root or info.hipcc or info.rocm_libraries:
        yield "ROCm root", info.rocm_root or _ABSENT
        yield "ROCm version", info.rocm_version or ("unknown", "dim")
        yield "hipcc", info.hipcc or _ABSENT
        yield from (("ROCm library", copy.label) for copy in info.rocm_libraries)


def _part(part: ComponentInfo) -> Iterator[Row]:
    lines = [line for winner in part.winners for line in _winner(winner)]
    if part.missed_by:
        lines.append((f"not found by {', '.join(part.missed_by)}", "bold red"))
    lines += [
        (f"{'loses' if part.winners else 'unused'}: {c.path} ({origin(c)})", "dim") for c in part.losers
    ]
    title = part.title.removeprefix("the ").removeprefix("a ")
    yield from ((title if number == 0 else "", line) for number, line in enumerate(lines or [_ABSENT]))


def _winner(winner: Winner) -> Iterator[Span]:
    copy = winner.copy
    yield f"{winner.reported or copy.version or 'version unknown'}  {copy.path}"
    through = f", through {copy.variable}" if copy.variable else ""
    yield (f"  {origin(copy)}; found by {', '.join(winner.users)}{through}", "dim")
    if error := _failed(winner.error):
        yield error


def _nvrtc(nvrtc: Nvrtc) -> Iterator[Row]:
    yield "library", nvrtc.path
    if nvrtc.architectures:
        yield from _list("compiles for", " ".join(f"sm_{number}" for number in nvrtc.architectures))
    if nvrtc.bindings:
        lacks = ", ".join(nvrtc.lacks) or "none"
        yield from _list("calls that it lacks", f"{lacks} (of those in cuda-bindings {nvrtc.bindings})")
    if error := _failed(nvrtc.error):
        yield "", error


def _list(label: str, text: str) -> Iterator[Row]:
    return ((label if number == 0 else "", line) for number, line in enumerate(wrapped(text, _COLUMN + 2)))


def _failed(error: str | None) -> Span | None:
    return (f"error: {error.splitlines()[0]}", "red") if error else None
