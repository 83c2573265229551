id: addon-version-mismatch
family: package-mismatch
severity: error
for_each: requirement
when: requirement.name == parent.package.name
expect: requirement.met
message: "{framework} needs {requirement.name}{requirement.specifier}, but gets {requirement.installed}."
evidence:
  - "because: {requirement.reason}"
why: The add-on moves, not the framework, on which the rest of the environment rests.
symptoms: ['operator \S+ does not exist', 'undefined symbol: _Z\w*(3c10|2at\d|5torch)', compiled with different CUDA]
caused_by: [package-shadowed]
joins: [addon-abi-mismatch]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {requirement.name: torch, parent.package.name: torch, requirement.met: false}}
  - {is: pass, given: {requirement.name: torch, parent.package.name: torch, requirement.met: true}}
