"""Python and conda packages: their records, their requirements, and the installers' commands."""
