id: variable-breaks-import
family: library-unreachable
severity: error
for_each: test
when: test.blame.kind == "variable"
expect: test.passed
message: "{tested} fails to load while {test.blame.variable} is set as it is, and loads without it."
evidence:
  - "{test.excerpt}"
  - "raised in: {test.blame.place}"
why: A variable that was set for another install or another release outlives it.
fix:
  - {goal: manual, text: "Unset {test.blame.variable}, or correct its value."}
examples:
  - {is: fail, given: {test.blame.kind: variable, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: variable, test.outcome: pass}}
