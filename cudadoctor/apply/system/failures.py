"""Why a repair stops."""

import re

from cudadoctor.model.plans import Reason

# By the words of uv and of pip.
_BAD_DOWNLOADS = {
    "Hash mismatch|DO NOT MATCH THE HASHES": "A download does not have the hash that is listed for it.",
    "Invalid zip file|located at .* is invalid": "A download was cut short, or is an error page.",
}


class RepairError(Exception):
    """The repair cannot go on, for the reason in the message. What it has changed is taken back."""


class InstallerError(RepairError):
    """An installer exited with an error."""

    def __init__(self, installer: str, status: int, said: str) -> None:
        cause = "".join(f"{text} " for words, text in _BAD_DOWNLOADS.items() if re.search(words, said))
        super().__init__(f"{cause}{installer} failed with status {status}:\n{said}")
        self.status, self.said = status, said


class StoppedError(RepairError):
    """The repair cannot go on, for a reason that is a record."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(getattr(reason, "detail", ""))
        self.reason = reason


class NoSpaceError(OSError):
    """The disk is too full. That ends a search, since no other candidate would fare better."""


def stop_if_disk_is_full(error: RepairError) -> None:
    if "No space left" in str(error) or "quota exceeded" in str(error):
        raise NoSpaceError(f"the disk is full. {error}") from error


class ConflictError(Exception):
    """A restore would lose the user's work, and has changed nothing."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__("; ".join(reasons))
        self.reasons = tuple(reasons)
