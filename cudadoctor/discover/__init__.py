"""Gather the facts, from outside the patient. gather.py has the order of the work.

A function that takes only records and a `DiscoveryContext` reads files and nothing more. One that can start
a process takes a `Prober` or `ProcessRunner`, or something that holds one: a `Loader`, a `VersionQuery`, a
`SimulatedProcess`, a `LoadSimulation` or an `Examination`.
"""
