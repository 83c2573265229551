"""Which file the dynamic loader would load. base.py has the protocol, and each platform has a module."""
