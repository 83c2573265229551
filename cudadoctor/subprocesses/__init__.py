"""Child processes: ours in runner.py, and the user's program in foreground.py."""
