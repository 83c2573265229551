"""Which file the platform's dynamic loader would load. base.py has the protocol, and each platform a module."""
