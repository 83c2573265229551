"""The only code that changes an environment."""
