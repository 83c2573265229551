id: import-lacks-build
family: package-mismatch
severity: error
for_each: test
when: test.blame.kind == "other builds"
expect: test.passed
message: "{test.blame.package} has no binary for {test.blame.base}, only for {test.blame.base.name} {test.blame.built_for}."
evidence:
  - "failed at: {test.name}"
  - "{test.summary}"
why: The package holds one binary for each release of its framework, and picks it by the installed version.
caused_by: [interpreter-without-glibc]
fix:
  - {goal: reconcile, package: "{test.blame.package}", value: "{test.blame.base.name}"}
  - goal: manual
    text: Install {test.blame.base.name} in one of those releases, or compile {test.blame.package.name} against this one.
examples:
  - {is: fail, given: {test.blame.kind: other builds, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: other builds, test.outcome: pass}}
