"""An embedded Python and a Windows around it, as small files. The whole check reads them, on any system."""

from msgspec.structs import replace
from pe_files import dll
from support.environments import TRIGGERED, Venv

from cudadoctor import catalog
from cudadoctor.catalog import load_cuda_tables
from cudadoctor.discover import gather, workers
from cudadoctor.discover.environment.patient import Patient
from cudadoctor.distributions.startup_hook import read_hook
from cudadoctor.model.facts.driver import Driver
from cudadoctor.model.facts.environment import Environment
from cudadoctor.model.facts.host import Host
from cudadoctor.model.options import Options
from cudadoctor.report.steps import description
from cudadoctor.workflows import check as workflow

OLD_MUTEX, NEW_MUTEX = ["_Mtx_lock", "_Mtx_init_in_situ"], ["_Mtx_lock"]


def runtime(path, minor):
    return dll(path, exports=OLD_MUTEX, linker=(14, minor), version=(14, minor, 30000))


class Verdict:
    def __init__(self, diagnosis):
        self.facts, self.notes = (
            diagnosis.facts,
            [root.rule for root in diagnosis.roots if root.severity == "info"],
        )
        self.faults = [(root.rule, root.severity) for root in diagnosis.roots if root.severity != "info"]
        self.said = "\n".join(line for root in diagnosis.roots for line in (root.message, *root.evidence))
        self.steps = workflow.plan(diagnosis).steps
        self.advice = "\n".join(map(description, self.steps))


class StagedWindows(Venv):
    def __init__(self, root, monkeypatch):
        self.root, self.prefix, self._monkeypatch = root, root / "python_embeded", monkeypatch
        self.site, self.system = self.prefix / "Lib/site-packages", root / "Windows/System32"
        self.site.mkdir(parents=True)
        self.variables = {"SYSTEMROOT": str(root / "Windows"), "PATH": ""}
        self.python = dll(self.prefix / "python.exe")
        runtime(self.system / "msvcp140.dll", 44)

    def add_torch(self, imports=None, version="2.9.1", cuda="12.8"):
        files = [
            self.write("torch/__init__.py"),
            self.write("torch/version.py", f"cuda = {cuda!r}\n"),
            dll(self.site / "torch/lib/c10.dll", imports or {"MSVCP140.dll": NEW_MUTEX}, linker=(14, 42)),
            dll(self.site / "torch/lib/torch_python.dll", ["c10.dll"], linker=(14, 42)),
        ]
        self.record("torch", version, files)

    def add_triton(self, version="3.5.1.post24"):
        files = [self.write("triton/__init__.py"), dll(self.site / "triton/_C/libtriton.pyd")]
        self.record("triton-windows", version, files)

    @property
    def environment(self):
        sites, include = (str(self.site),), str(self.prefix / "Include")
        named = (str(self.prefix), self.python, "3.12.7", "system", "--env", "win32", "x86_64")
        environment = Environment(*named, site_packages=sites, sys_path=sites, include=include)
        return replace(environment, hook=read_hook(environment))

    def check(self, *purposes, cards=None, driver=None, gpu=()):
        """With `cards`, the GPU should be on this machine. Otherwise it is elsewhere."""
        patch = self._monkeypatch.setattr
        patch(workers, "find_patient", lambda *_: Patient(self.environment, self.variables))
        patch(gather, "find_host", lambda *_: Host("Windows", cards=tuple(cards or ())))
        patch(gather, "query_driver", lambda *_: driver or Driver())
        patch(catalog, "load_cuda_tables", lambda _: load_cuda_tables("win32"))
        diagnosis = workflow.check(Options(quick=True, build=cards is None, check_for=purposes, gpu=gpu))
        TRIGGERED.update(check.rule for check in diagnosis.checks if check.outcome == "fail")
        return Verdict(diagnosis)
