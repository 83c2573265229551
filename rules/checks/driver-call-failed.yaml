id: driver-call-failed
family: package-mismatch
severity: error
for_each: test
when: test.blame.kind == "driver call"
expect: test.passed
message: "{tested} does not work with this driver: it reports a failed call, and goes on."
evidence:
  - "{test.excerpt}"
  - "driver: {driver.library.copy}"
why: >-
  The package asks the driver for a function in a way that this release of the driver refuses. It prints that,
  raises no error, and may then run on the CPU.
caused_by: [driver-too-old, driver-wrong-library]
fix:
  - {goal: constrain, package: "{test.blame.package}", specifier: "!={test.blame.package.version}"}
  - {goal: manual, text: "Install a release of {test.blame.package.name} that is as new as the driver."}
examples:
  - {is: fail, given: {test.blame.kind: driver call, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: driver call, test.outcome: pass}}
