"""Print the cases and the scores."""

from collections import Counter

from benchmarks.regression import damage, judge

SILENT = {judge.WORKS, judge.NEEDS_GPU}
FAULTS = {judge.BROKEN, *damage.KINDS}


def census(cases):
    plain = [case.install for case in cases if case.kind not in damage.KINDS]
    print(f"{len(plain)} plain installs of {len({install.package for install in plain})} packages")
    for counts in (Counter(i.year or "conda" for i in plain), Counter(case.kind for case in cases)):
        print("  " + ", ".join(f"{name}: {count}" for name, count in sorted(counts.items())))


def wrong(marks):
    for mark in marks:
        if not mark.right and mark.mode != "env-doctor":
            wanted = " or ".join(dict.fromkeys(mark.case.names)) or "silence"
            print(f"{mark.case.name} ({mark.mode}): wanted {wanted}; got {mark.said}")


def scores(marks):
    sample = {mark.case.name for mark in marks if mark.mode == "env-doctor"}
    sampled = [mark for mark in marks if mark.case.name in sample]
    _heading()
    _row("false alarms", marks, "full", SILENT)
    _row("false alarms with --quick", marks, "quick", SILENT)
    _row("broken plain installs named", marks, "full", {judge.BROKEN})
    _row("damage named first", marks, "full", set(damage.KINDS))
    for kind in damage.KINDS:
        _row(f"  {kind}", marks, "full", {kind})
    if sample:
        for doctor, mode in (("cudadoctor", "full"), ("env-doctor", "env-doctor")):
            _row(f"sample: {doctor}'s false alarms", sampled, mode, SILENT)
            _row(f"sample: faults that {doctor} named", sampled, mode, FAULTS)


def attempt(tried):
    outcome = "works" if tried.works else "LEFT WORSE" if tried.worse else "still broken"
    parts = [f"{outcome:13}{tried.seconds:4.0f} s  {tried.case.name}: fix said {tried.state}"]
    if tried.moves:
        parts.append(", ".join(tried.moves))
    if tried.not_restored:
        parts.append(f"NOT RESTORED: {len(tried.not_restored)} paths, such as {tried.not_restored[0]}")
    # In one write, since the cases end in several threads.
    print("; ".join(parts) + "\n", end="", flush=True)


def repairs(attempts):
    _heading()
    for title, holds in (
        ("works after fix", lambda tried: tried.works),
        ("left worse", lambda tried: tried.worse),
        ("as before after undo", lambda tried: not tried.not_restored),
    ):
        _counts(title, attempts, holds)
        for kind in damage.KINDS:
            _counts(f"  {kind}", [tried for tried in attempts if tried.case.kind == kind], holds)


def locks(extra_errors):
    for install, errors in extra_errors.items():
        for family, subject in errors:
            print(f"{install.name}: only its lock has an error of {family}, for {subject}")
    print(f"{sum(map(bool, extra_errors.values()))} of {len(extra_errors)} locks have an error of their own")


def _heading():
    print(f"\n{'':40}{'seen':>10}{'held out':>10}")


def _row(title, marks, mode, kinds):
    chosen = [mark for mark in marks if mark.mode == mode and mark.case.kind in kinds]
    _counts(title, chosen, lambda mark: mark.right == (kinds != SILENT))


def _counts(title, results, holds):
    cells = []
    for held_out in (False, True):
        part = [result for result in results if result.case.install.held_out == held_out]
        cells.append(f"{sum(map(holds, part))} / {len(part)}" if part else "-")
    print(f"{title:40}{cells[0]:>10}{cells[1]:>10}")
