"""Variable changes, kept in the environment's activation scripts."""
