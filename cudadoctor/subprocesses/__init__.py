"""The only code that starts a child process."""
