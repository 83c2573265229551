"""Package changes, with one backend for each installer."""
