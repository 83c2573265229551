"""The packages that use a GPU: what each was built for, what it loads, and what it lacks."""
