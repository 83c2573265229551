id: repair-pending
family: library-unreachable
severity: warning
for_each: environment
expect: not environment.pending_variables
message: A repair of {environment.pending_variables} awaits a new activation of the environment.
why: >-
  A program cannot change its parent shell, and no start-up hook makes this change. The finding is as severe as what still fails in that shell. The rest of
  the report assumes the repaired values.
caused_by: [repair-lost, repair-overridden]
fix:
  - {goal: manual, when: present(environment.hook_folder), text: "Run `cudadoctor fix`, which has Python make the change as it starts, where that can be done."}
  - {goal: manual, text: "Activate the environment anew, or start commands with `cudadoctor run --`."}
examples:
  - {is: pass, given: {environment.kind: venv}}
  - {is: fail, given: {environment.pending_variables: [LD_LIBRARY_PATH]}}
