"""Child processes. tree.py starts and kills one, and runner.py adds a time limit and collects its output."""
