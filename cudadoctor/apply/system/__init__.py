"""All that repairs need of the operating system, from the module that has it for this one."""

import sys

if sys.platform == "win32":
    from cudadoctor.apply.system.windows import (
        exec_command,
        locked,
        startable,
        treat_termination_as_interrupt,
    )
else:
    from cudadoctor.apply.system.posix import (
        exec_command,
        locked,
        startable,
        treat_termination_as_interrupt,
    )

__all__ = ["exec_command", "locked", "startable", "treat_termination_as_interrupt"]
