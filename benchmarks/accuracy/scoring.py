"""Whether a doctor's answer is right."""

import re


def alarms(report):
    return [f for f in report["findings"] if f["severity"] != "info" and not f.get("caused_by")]


def gives_name(text, names, prefix):
    """Return whether the text has a name whole: `torch` is not in `torchvision`, `torch-ema` or a path."""
    text = text.replace(str(prefix), "")
    patterns = ("[-_]".join(map(re.escape, re.split("[-_]", name))) for name in names)
    return any(re.search(rf"(?<![\w-]){pattern}(?![\w-])", text, re.IGNORECASE) for pattern in patterns)


def named_first(report, names, prefix, *, explained):
    if not (found := alarms(report)) or (explained and found[0]["family"] == "unexplained"):
        return False
    return gives_name("\n".join([found[0]["message"], *found[0]["evidence"]]), names, prefix)


def complaints(text, after):
    """Return the lines that env-doctor marks as a problem, each with so many lines after it."""
    lines = text.splitlines()
    marked = [at for at, line in enumerate(lines) if re.search("❌|⚠", line)]
    return "\n".join(line for at in marked for line in lines[at : at + 1 + after])
