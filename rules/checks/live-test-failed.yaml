id: live-test-failed
family: unexplained
severity: error
for_each: test
when: test.outcome != "skip" and not test.busy and not test.blame.kind
expect: test.passed
message: "The test of {tested} failed at: {test.name}."
evidence:
  - "on: GPU {test.gpu}"
  - "{test.excerpt}"
  - "raised in: {test.blame.place}"
why: A test failed, and no rule accounts for it.
caused_by: [interpreter-without-glibc]
fix:
  - {goal: manual, text: "Report this, and attach the output of `cudadoctor snapshot`."}
examples:
  - {is: fail, given: {test.outcome: fail}}
  - {is: pass, given: {test.outcome: pass}}
  - {is: skip, given: {test.outcome: skip}}
