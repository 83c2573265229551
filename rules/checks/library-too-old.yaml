id: library-too-old
family: library-mismatch
severity: error
for_each: need
when: present(need.minimum) and present(need.found) and not need.other_major and not need.displaced
expect: need.found.version >= need.minimum
message: "{framework} needs {need.title} {need.minimum} or newer, but gets {need.found.version}."
evidence:
  - "loads: {need.found}"
  - "required by: {need.found.owner.required_by}"
why: Often another package pins the library. Where their bounds do not meet, they cannot share an environment.
symptoms:
  - Loaded runtime CuDNN library
  - Outdated \w+ installation found
  - cuDNN version incompatibility
  - DNN library initialization failed
  - nvJitLink.* (12\.3|is required)
caused_by: [package-conflict, damaged-package]
fix:
  - {goal: upgrade, of: framework, component: "{need.component}", specifier: ">={need.minimum}"}
examples:
  - {is: fail, given: {need.minimum: "9.8", need.found.version: 9.1.0.70}}
  - {is: pass, given: {need.minimum: "9.8", need.found.version: 9.10.2.21}}
