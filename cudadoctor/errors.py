"""Failures that are the user's to mend. The command line prints them and exits 2."""


class DoctorError(Exception):
    """cudadoctor could not do the job, for the reason in the message."""


class UsageError(DoctorError):
    """The command line is wrong. `with_usage` is the message as a terminal shows it."""

    def __init__(self, message: str, with_usage: str) -> None:
        super().__init__(message)
        self.with_usage = with_usage


class RuleError(DoctorError):
    """A rule file is invalid. The message gives the file and line of every fault."""


class NoScratchError(DoctorError):
    def __init__(self, cause: OSError) -> None:
        super().__init__(f"cannot make a scratch folder; set TMPDIR to a writable one: {cause}")
