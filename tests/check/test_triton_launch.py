"""When Triton's live test launches its kernel."""

import pytest
from support.frameworks import add_working_torch

pytestmark = pytest.mark.usefixtures("no_host_toolkit")

TRITON = """
class Kernel:
    def __getitem__(self, grid): return lambda number: setattr(number, "total", {total})
def jit(function): return Kernel()
"""


@pytest.mark.parametrize(
    ("options", "total", "rules"),
    [((), 3, []), (("--for", "triton"), 2, []), (("--for", "triton"), 3, ["live-test-failed"])],
)
def test_beside_torch_it_launches_only_when_asked_for(env, stand_in_driver, options, total, rules):
    add_working_torch(env)
    files = [env.write("triton/__init__.py", TRITON.format(total=total)), env.write("triton/language.py")]
    env.record("triton", "3.1.0", files)
    assert env.check(*options, LD_LIBRARY_PATH=stand_in_driver, FAKE_GPUS="8.0").rules == rules
