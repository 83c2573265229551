"""An import that our guard stopped shows no fault, and only the guard can say that it did."""

from support.imports import add_gpu_package
from support.isolation import wrapper_for

PASSES_ON_THE_TEXT = """
try:
    open(__file__ + ".built", "w")
except OSError as error:
    text = str(error)
raise RuntimeError(text)
"""


def test_a_refusal_counts_though_the_package_passes_on_only_its_text(env, tmp_path):
    add_gpu_package(env, "building", PASSES_ON_THE_TEXT)
    result = env.check("--build", wrapper=wrapper_for("none", tmp_path))
    assert result.rules == []
    assert any("was stopped" in check.get("reason", "") for check in result.json["checks"])


def test_an_error_that_is_only_worded_like_a_refusal_is_a_fault(env):
    add_gpu_package(env, "quoting", "raise RuntimeError('cudadoctor lets no import use the network')")
    result = env.check("--build", "--for", "quoting")
    assert result.returncode == 1 and "RuntimeError: cudadoctor lets no import" in result.words
