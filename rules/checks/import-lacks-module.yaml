id: import-lacks-module
family: package-mismatch
severity: error
for_each: test
when: test.blame.kind == "missing module"
expect: test.passed
message: "{tested} fails to load: the module {test.blame.module} is not installed."
evidence:
  - "{test.summary}"
  - "imported by: {test.blame.package}"
  - "raised in: {test.blame.place}"
why: The package does not declare all that it imports, or the module's own package has dropped it.
caused_by: [interpreter-without-glibc]
fix:
  - {goal: constrain, package: "{test.blame.supplier}", specifier: "{test.blame.likely}", when: present(test.blame.supplier)}
  - {goal: manual, text: "Install a package that has the module {test.blame.module}."}
examples:
  - {is: fail, given: {test.blame.kind: missing module, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: missing module, test.outcome: pass}}
