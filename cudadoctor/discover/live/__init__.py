"""The live tests: compile and run a kernel, and do one real operation in each framework."""
