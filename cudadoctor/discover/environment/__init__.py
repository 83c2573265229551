"""The Python environment under examination: its interpreter, variables, installers and packages."""
