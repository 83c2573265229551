"""Fails a whole run in which some built-in rule found no fault in any live environment.

A rule's own examples show that its expression is right, but not that discovery can produce such facts.
"""

import pytest

from cudadoctor.catalog import load_rules
from support.environments import TRIGGERED

NARROWING = ("keyword", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "collectonly", "setuponly")


def is_whole_run(config):
    return (
        config.args_source == config.ArgsSource.TESTPATHS
        and config.getoption("markexpr") in config.getini("addopts")
        and not any(config.getoption(name, None) for name in NARROWING)
    )


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    # A worker that crashed has no output.
    TRIGGERED.update(getattr(node, "workeroutput", {}).get("triggered", ()))


def pytest_sessionfinish(session, exitstatus):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["triggered"] = sorted(TRIGGERED)
        return
    if exitstatus != pytest.ExitCode.OK or not session.testscollected or not is_whole_run(config):
        return
    untriggered = sorted({rule.id for rule in load_rules()} - TRIGGERED)
    if untriggered:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
        message = "\nFAILED: no test triggers these rules through Venv.check or Machine.check: "
        config.get_terminal_writer().line(message + ", ".join(untriggered), red=True)
