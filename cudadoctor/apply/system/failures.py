"""Why a repair stops."""


class RepairError(Exception):
    """The repair cannot go on, for the reason in the message. What it has changed is taken back."""


class InstallerError(RepairError):
    """An installer exited with an error."""
