"""Lines of a report as HTML, for a notebook. Users' text is shown as text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from cudadoctor.report.terminal import Line, Span, printable, styled

# These colours can be read on a light and on a dark page.
_CSS = {
    "bold": "font-weight:bold",
    "dim": "opacity:0.7",
    "red": "color:#e5484d",
    "green": "color:#2a9d57",
    "yellow": "color:#bd8400",
    "cyan": "color:#1596ad",
}


def as_html(lines: Iterable[Line]) -> str:
    """Return the lines in a <pre>, which MathJax leaves alone, so that a `$` in a path stays what it is."""
    body = "\n".join("".join(map(_span, line)).rstrip() for line in lines)
    return f'<pre style="white-space:pre-wrap;line-height:1.35">{body}</pre>'


def _span(span: Span) -> str:
    text, style = styled(span)
    safe = escape(printable(text))
    css = ";".join(_CSS[word] for word in style.split() if word in _CSS)
    return f'<span style="{css}">{safe}</span>' if css and text else safe
