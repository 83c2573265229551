"""A gap is a sentence that says what could not be examined. Those of the live tests can be told again."""

from __future__ import annotations

import re

_LIVE_TEST = re.compile(r"the (kernel test|test of \S+)")


def live_test_gap(framework: str | None, ending: str) -> str:
    """`framework` is None for the kernel test."""
    return f"the test of {framework} {ending}" if framework else f"the kernel test {ending}"


def live_test_in(gap: str) -> str | None:
    """Which test the gap is about, without how it ended, which differs from run to run."""
    match = _LIVE_TEST.match(gap)
    return match[0] if match else None
