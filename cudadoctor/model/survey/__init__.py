"""The records of `info`, `why` and `diff`."""
