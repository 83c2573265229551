id: older-library-wins
family: library-shadowed
severity: error
for_each: need
when: need.kind == "library" and need.displaced and not need.other_major and present(need.minimum)
expect: need.found.version >= need.minimum
message: "{framework} loads an older {need.title} than the environment's own."
evidence:
  - "loads: {need.found}"
  - "not loaded: {need.installed}"
  - "needs: {need.minimum} or newer"
why: The package checks this library's version as it starts. Reinstalling does nothing.
symptoms: [Loaded runtime CuDNN library, Outdated \w+ installation found, cuDNN version incompatibility]
caused_by: [package-conflict, damaged-package]
joins: [library-shadowed, library-split]
fix:
  - {goal: prefer_own, of: framework, value: "{need.name}"}
  - {goal: manual, text: "Remove or upgrade {need.found}."}
examples:
  - {is: fail, given: {need.kind: library, need.displaced: true, need.minimum: "9.8", need.found.version: 9.1.0}}
  - {is: pass, given: {need.kind: library, need.displaced: true, need.minimum: "9.8", need.found.version: 9.9.0}}
