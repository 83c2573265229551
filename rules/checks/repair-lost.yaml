id: repair-lost
family: library-unreachable
severity: warning
for_each: environment
expect: not environment.scripts_without_repairs
message: Activating the environment no longer makes the variable changes of an earlier repair.
evidence:
  - "rewritten or deleted: {environment.scripts_without_repairs}"
why: >-
  Making a venv again in its folder writes its activation scripts anew. The changes are still saved, and the
  rest of the report assumes them.
caused_by: [repair-unfinished]
fix:
  - {goal: restore_activation}
examples:
  - {is: pass, given: {environment.kind: venv}}
  - {is: fail, given: {environment.scripts_without_repairs: [/env/bin/activate]}}
