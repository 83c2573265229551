"""Print the cases and the scores."""

from collections import Counter

from benchmarks.accuracy import damage, judge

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
    print(f"\n{'':40}{'seen':>10}{'held out':>10}")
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


def _row(title, marks, mode, kinds):
    cells = []
    for held_out in (False, True):
        chosen = [m for m in marks if m.mode == mode and m.case.kind in kinds]
        rights = [mark.right for mark in chosen if mark.case.install.held_out == held_out]
        cells.append(f"{rights.count(kinds != SILENT)} / {len(rights)}" if rights else "-")
    print(f"{title:40}{cells[0]:>10}{cells[1]:>10}")
