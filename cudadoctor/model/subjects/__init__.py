"""What rules are stated over, and the names that they may use.

Only what is declared here is visible to a rule, so a record can gain or rename a field freely. A declared
name is public for good. To add one, give it a line in the `record(…)` of its record, and run `make docs`.
"""
