"""Which packages each extra and group of a lock takes, and that many of them cost little."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lock_files import CUDA_12, CUDA_13, written
from packaging.markers import Marker

from benchmarks.locks import FORMATS
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover.host.target import declared_driver
from cudadoctor.discover.locked import locked_facts
from cudadoctor.distributions.locks import read_lock
from cudadoctor.distributions.locks.records import Locked, Target
from cudadoctor.distributions.locks.selections import UniversalLock, judged_names, reached
from cudadoctor.model.options import Options
from cudadoctor.workflows.check import judge_of

TABLES = load_cuda_tables("linux")
ENVIRONMENT = Target().environment("uv.lock")
COMPARISONS = [
    "extra == 'a'",
    "extra != 'b'",
    "os_name == 'nt'",
    "'lin' in sys_platform",
    "os_name != ') or'",
]
MARKERS = st.recursive(
    st.sampled_from(COMPARISONS),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} and {}", "{} or {}", "({}) and ({})"]), inner, inner
    ),
)
PINS = {
    "torch": "2.5.1",
    "torchvision": "0.21.0",
    "triton": "3.1.0",
    "numpy": "2.3.0",
    "numba": "0.58.0",
    "jax": "0.7.0",
    "jax-cuda12-plugin": "0.7.0",
    "onnxruntime": "1.22.0",
    "onnxruntime-gpu": "1.22.0",
    "unheard-of-cu13": "1.0",
    CUDA_12: "12.4.127",
    CUDA_13: "13.0.96",
    **dict.fromkeys(["trainer", "plotter", "plain"], "1.0"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_selection_does_not_grow_with_the_lock(name, tmp_path):
    file = str(written(tmp_path, FORMATS[name](300), name))
    whole = read_lock(file, Target()).selections
    assert [len(selection.packages) for selection in whole] == [270, *[271] * 30]
    reduced = read_lock(file, Target(), judged_names(TABLES)).selections
    names = [[package.name for package in selection.packages] for selection in reduced]
    assert names == [["torch", "package-0"]] * 31


@given(st.dictionaries(st.sampled_from(list(PINS)), st.lists(st.sampled_from(list(PINS)), max_size=3)))
def test_the_packages_that_are_left_out_change_no_verdict(needs):
    lock = UniversalLock(ENVIRONMENT)
    lock.add_selections(["gpu"], [])
    lock.entries += [(Locked(name, PINS[name], "", 1, needs=tuple(needs[name])), 1) for name in needs]
    driver, judge = declared_driver("535", ["V100"], TABLES), judge_of(Options())
    whole, reduced = (
        judge(locked_facts(listed, listed.selections[0], driver, TABLES))
        for listed in (lock.as_lock(None), lock.as_lock(judged_names(TABLES)))
    )
    assert (reduced.findings, reduced.checks) == (whole.findings, whole.checks)


@given(MARKERS)
def test_a_marker_holds_where_packaging_says(marker):
    lock = UniversalLock(ENVIRONMENT)
    lock.add_selections(["a", "b"], [])
    values = {"os_name": "posix", "sys_platform": "linux"}
    expected = [Marker(marker).evaluate(values | {"extra": extra}) for extra in ("", "a", "b")]
    assert [bool(lock.where(marker) >> number & 1) for number in range(3)] == expected


@pytest.mark.parametrize("marker", ["(os_name == 'posix'", "os_name == 'posix')", "os_name", "'"])
def test_a_malformed_marker_holds_nowhere(marker):
    lock = UniversalLock(ENVIRONMENT)
    lock.add_selections([], [])
    assert lock.where(marker) == 0


def test_selections_go_round_a_cycle_and_stop_at_a_marker():
    edges = {"a": [("b", 0b11)], "b": [("c", 0b11)], "c": [("a", 0b11), ("d", 0b10)]}
    assert reached({"a": 0b01, "c": 0b10}, edges) == {"a": 0b11, "b": 0b11, "c": 0b11, "d": 0b10}
