"""Fuzz the parsers with atheris: `make fuzz`, or `python scripts/fuzz.py TARGET -max_total_time=60`."""

import contextlib
import io
import struct
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cudadoctor"]):
    from cudadoctor.binaries import elf, fatbin
    from cudadoctor.binaries.shared_object import Malformed
    from cudadoctor.catalog import load_cuda_tables
    from cudadoctor.discover.host import target
    from cudadoctor.discover.loader import glibc
    from cudadoctor.errors import DoctorError
    from cudadoctor.expressions import compiler, templates
    from cudadoctor.model.facts.driver import Driver
    from cudadoctor.model.subjects import types

TABLES = load_cuda_tables("linux")
SCOPE = {
    types.TABLES: TABLES,
    "driver": Driver(cuda="12.4"),
    "variables": {"CC": "gcc"},
    "packages": {"numpy": "2.1"},
}


def read_elf(data):
    with contextlib.suppress(Malformed):
        elf.parse_elf(io.BytesIO(data))


def read_fatbin(data):
    with contextlib.suppress(Malformed):
        fatbin.parse_fatbins(io.BytesIO(data), 0, len(data) + 64)


def read_expression(data):
    text = data.decode(errors="surrogateescape")
    with contextlib.suppress(compiler.ExpressionError):
        compiler.compile_expression.__wrapped__(text, "environment").evaluate(SCOPE)
    with contextlib.suppress(compiler.ExpressionError):
        templates.compile_template.__wrapped__(text, "environment").render([SCOPE])


def read_trace(data):
    glibc.parse_trace(data.decode(errors="surrogateescape"))


def read_target(data):
    text = data.decode(errors="surrogateescape")
    for driver, gpus in ((text, ()), (None, [text])):
        with contextlib.suppress(DoctorError):
            target.declared_driver(driver, gpus, TABLES)


ENTRY = struct.pack("<HHIQ8xHHI8xQ", 1, 0, 48, 0, 4, 8, 80, 0)
TARGETS = {
    "elf": (read_elf, [Path("/bin/true").read_bytes()]),
    "fatbin": (read_fatbin, [struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 48) + ENTRY]),
    "expression": (
        read_expression,
        [
            b'driver.cuda.major in [1] or not matches(variables.CC, "a") and packages["numpy"] >= "2"',
            b"{driver.gpus}",
        ],
    ),
    "trace": (
        read_trace,
        [
            b"\ta.so => /a.so (0x1)\nundefined symbol: f, version V\t(/a)\n",
            b"p: /a: version `V' not found (required by /b)",
        ],
    ),
    "target": (read_target, [b"R535.104.05", b"cuda12.2", b"sm_90a", b"RTX 4090", b"gfx90a"]),
}

if __name__ == "__main__":
    function, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", "-rss_limit_mb=512", *sys.argv[2:]], function)
        atheris.Fuzz()
