"""The one repair engine, behind `fix`, `resolve` and the advice of `check`.

    goals ─► actions ─► candidates ─► resolve ─► rehearse ─► verdict ─► apply
            planner/    releases.py   index.py   rehearsal.py verdict.py  ../apply/

fix.py has the whole of it, and search.py the loop over the candidates. The engine is given a function that
diagnoses, and a listener. It tells that listener records, and never prints.
"""
