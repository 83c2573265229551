id: import-lacks-extra
family: package-mismatch
severity: error
for_each: test
when: test.blame.kind == "missing extra"
expect: test.passed
message: "{tested} was installed without its extra {test.blame.extra}, and so lacks {test.blame.supplier}."
evidence:
  - "{test.summary}"
  - "raised in: {test.blame.place}"
why: Some packages keep their GPU part in an extra, so a plain install of them cannot use a GPU.
fix:
  - {goal: constrain, package: "{test.blame.supplier}", specifier: "{test.blame.likely}"}
examples:
  - {is: fail, given: {test.blame.kind: missing extra, test.outcome: fail}}
  - {is: pass, given: {test.blame.kind: missing extra, test.outcome: pass}}
