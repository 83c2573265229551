id: import-mismatch
family: package-mismatch
severity: error
for_each: test
when: test.blame.kind == "mismatch"
expect: test.passed
message: "{tested} fails to load: {test.blame.package} does not work with {test.blame.other}."
evidence:
  - "{test.summary}"
  - "raised in: {test.blame.place}"
  - "fails with it: {test.breaks}"
  - "declares: {test.blame.other.name}{test.blame.bounds}"
why: >-
  The first package asks the second for a module or a name that it does not have, or refuses its version.
  They were released at different times, and no declared bound kept them apart.
caused_by: [interpreter-without-glibc]
fix:
  - {goal: constrain, package: "{test.blame.other}", specifier: "{test.blame.bounds}", when: present(test.blame.bounds)}
  - goal: reconcile
    package: "{test.blame.package}"
    value: "{test.blame.other.name}"
    specifier: "{test.blame.likely}"
    when: not present(test.blame.bounds)
  - goal: manual
    text: Move {test.blame.package.name} or {test.blame.other.name}, so that both are releases of the same time.
examples:
  - {is: fail, given: {test.blame.kind: mismatch, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: mismatch, test.outcome: pass}}
