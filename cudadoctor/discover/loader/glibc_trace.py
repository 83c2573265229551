"""Read what glibc's loader prints under LD_TRACE_LOADED_OBJECTS."""

from __future__ import annotations

import re

from cudadoctor.discover.loader.base import Trace

_LONGEST_LINE = 20_000
_OBJECT = re.compile(r"\t(?:(\S.*?) => )?(.*/.*|\S+\.so\S*) \(0x[0-9a-f]+\)")
_SYMBOL = re.compile(r"(?:.*?: )?undefined symbol: ([^,\t]+)(?:, version (\S+))?\t\((.*)\)")
_VERSION = re.compile(r".*?: (/.*): version `(.+)' not found \(required by (.*)\)")
_REFUSAL = re.compile(r".*?: error while loading shared libraries: (.+?): (.+)")


def parse_trace(output: str) -> Trace:
    trace = Trace()
    for line in output.split("\n"):
        if len(line) > _LONGEST_LINE:
            continue
        # Looking for the plain words first spares the patterns' backtracking.
        if line.startswith("\t"):
            if match := _OBJECT.fullmatch(line):
                trace.loaded[match[1] or match[2]] = match[2]
        elif "undefined symbol" in line and (match := _SYMBOL.fullmatch(line)):
            trace.symbols.append((match[3], match[1]))
        elif "required by" in line and (match := _VERSION.fullmatch(line)):
            trace.versions.append((match[3], match[2], match[1]))
        elif "error while loading" in line and (match := _REFUSAL.fullmatch(line)):
            trace.refusal = (match[1], match[2])
    return trace
