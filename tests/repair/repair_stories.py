"""A seeded mix of repairs, undos, kills and the user's own work, checked after every turn."""

import os
import random
import time
from itertools import count
from pathlib import Path
from unittest.mock import patch

from repair_harness import fingerprint, variable
from repair_kills import kill_once, start
from support.indexes import OWN_PACKAGES

from cudadoctor.apply.journal import store
from cudadoctor.apply.system.workspace import Workspace
from cudadoctor.model.journal import UNFINISHED_REPAIRS

# Most look like an installer's temporary files.
NAMES = ["model{}.pt", "notes{}.tmp", "~draft{}", ".tmpab{:04}", "run{}/a.c~", "__pycache__/kernel{}.nbi"]
NOT_FOR_USERS = (".cudadoctor", "conda-meta", ".dist-info", "__pycache__")


class Story:
    def __init__(self, patient, seed, plans, install):
        self.patient, self.prefix, self.install = patient, patient.prefix, install
        self.chance, self.numbers = random.Random(seed), count()
        self.plans = plans
        self.told = []
        self.files, self.edits, self.packages = {}, {}, []  # the user's
        self.states = {}  # by journal: the files before that repair, while the user has done nothing since

    def play(self, turns):
        repairs = [
            self.fix,
            self.failing_fix,
            self.killed_fix,
            self.killed_installer,
            self.undo,
            self.killed_undo,
        ]
        for turn in range(turns):
            # The user keeps out of the first turns, so that those are held to every byte.
            self.is_busy = turn >= turns // 4
            action = (
                self.users_work
                if self.is_busy and self.chance.random() < 0.4
                else self.chance.choice(repairs)
            )
            self.told.append(action.__name__)
            action()
            self.check()
        while store.latest(self.prefix):
            self.undo()
        self.check()
        for mark, path in self.edits.items():
            assert mark in path.read_text(), self.told

    def check(self):
        for path, text in self.files.items():
            assert path.read_text() == text, self.told
        assert set(self.packages) <= set(self.patient.versions()), self.told
        # An edited file of a package that a repair has replaced is in the journal.
        saved = [
            path.read_bytes() for path in self.prefix.glob(".cudadoctor/journal/*/files/*") if path.is_file()
        ]
        for mark, path in self.edits.items():
            assert any(
                mark.encode() in text for text in ((path.exists() and path.read_bytes()) or b"", *saved)
            ), self.told

    def fix(self, fails=False):
        steps, before = self.next_plan()
        diagnoses = [self.patient.diagnosis("fault")] * 2 if fails else None
        real_run = Workspace.run

        def run_beside_the_user(*arguments):
            if self.is_busy and self.chance.random() < 0.3:
                self.chance.choice([self.new_file, self.new_file, self.new_package])()
            return real_run(*arguments)

        with patch.object(Workspace, "run", run_beside_the_user):
            outcome = self.patient.fix(*steps, diagnoses=diagnoses)
        assert outcome.state == ("rolled-back" if fails else "repaired"), (outcome.reason, self.told)
        if fails and self.states.pop(before, None):
            assert self.state() == self.before, self.told

    def failing_fix(self):
        self.fix(fails=True)

    def killed_fix(self):
        steps, _ = self.next_plan()
        start(self.patient, steps, point=self.chance.randrange(1, 120)).communicate()

    def killed_installer(self):
        steps, _ = self.next_plan()
        delay, doctor = self.chance.random() / 20, start(self.patient, steps)

        def has_begun():
            manifests = list(self.prefix.glob(UNFINISHED_REPAIRS))
            if doctor.poll() is None and not any(b'"installing": true' in read(path) for path in manifests):
                return False
            time.sleep(delay)
            return True

        kill_once(doctor, has_begun, with_installer=True)

    def killed_undo(self):
        start(self.patient, [], "undo", self.chance.randrange(1, 40)).communicate()

    def undo(self):
        before = self.state()
        outcome = self.patient.undo()
        if outcome.state == "refused":
            assert self.state() == before, self.told
            self.move_edits_away(outcome.reasons)
            self.undo()
        elif outcome.state != "nothing-to-undo":
            assert outcome.state == "restored", (outcome, self.told)
            if state := self.states.pop(outcome.repair.number, None):
                assert self.state() == state, self.told

    def next_plan(self):
        while (latest := store.latest(self.prefix)) and (not latest.finished or int(latest.folder.name) > 3):
            self.undo()
        store.prune(self.prefix)  # a kill can leave a journal's folder with no manifest
        number = int(latest.folder.name) + 1 if latest else 1
        self.states[number] = self.before = self.state()
        steps = [*self.chance.choice(self.plans), variable("set", f"V{next(self.numbers)}", "1")]
        return steps, number

    def move_edits_away(self, reasons):
        named = [
            mark
            for mark, path in self.edits.items()
            if f"{path.relative_to(self.prefix)} " in " ".join(reasons)
        ]
        assert named, (reasons, self.told)
        for path in {self.edits[mark] for mark in named}:
            away = path.rename(self.prefix / f"moved{next(self.numbers)}")
            self.edits |= {
                mark: away for mark in named if self.edits[mark] == path and mark in away.read_text()
            }

    def users_work(self):
        self.chance.choice([self.new_file, self.new_file, self.edit, self.edit, self.new_package])()

    def new_file(self):
        folders = sorted(
            at for at, _, _ in os.walk(self.prefix) if not any(part in at for part in NOT_FOR_USERS)
        )
        number = next(self.numbers)
        path = Path(self.chance.choice(folders), self.chance.choice(NAMES).format(number))
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"work {number}")
        self.files[path] = f"work {number}"
        self.did(f"wrote {path}")

    def edit(self):
        scripts = [*self.prefix.glob("bin/activate"), *self.prefix.glob("etc/conda/activate.d/*.sh")]
        files = sorted(path for path in self.prefix.glob("**/engine/**/file?0*") if "~" not in str(path))
        path = self.chance.choice(self.chance.choice([scripts, files]) or [*scripts, *files, None])
        if path is None:
            return
        mark, times = f"# edit {next(self.numbers)}.", path.stat()
        text = path.read_text()
        path.unlink()  # it may be a hard link into the cache
        path.write_text(f"{text}\n{mark}\n")
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.edits[mark] = path
        self.did(f"edited {path}")

    def new_package(self):
        if len(self.packages) < len(OWN_PACKAGES) and not list(self.prefix.glob("conda-meta/*.lock")):
            self.packages.append(OWN_PACKAGES[len(self.packages)])
            self.install(self.packages[-1])
            self.did(f"installed {self.packages[-1]}")

    def state(self):
        # After a kill, the scratch folder may be vanishing at this very moment.
        return fingerprint(self.prefix, with_our_state=False)

    def did(self, text):
        self.told.append(text)
        self.states.clear()


def read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
