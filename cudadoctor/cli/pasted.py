"""Print the answer of `check --from` to pasted text."""

from __future__ import annotations

import os

from cudadoctor.model.pasted import Answer
from cudadoctor.report import github, pasted, terminal


def print_answer(answer: Answer, format: str) -> None:
    if format == "json":
        terminal.write_json(pasted.check_document(answer))
    elif format == "markdown":
        terminal.write(pasted.reply(answer))
    elif format == "github":
        terminal.write(github.log(answer.diagnosis, answer.remedies))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            github.append_summary(summary, pasted.reply(answer))
    else:
        terminal.show(pasted.answer_lines(answer))
