id: dependency-shadowed
family: library-shadowed
severity: warning
for_each: hidden
when: present(hidden.hider)
expect: hidden.hider.version == hidden.package.version
message: Python imports {hidden.hider} from {hidden.through.via}, and not the environment's own {hidden.package}.
evidence:
  - "imported from: {hidden.path}"
  - "needed by: {hidden.needed_by}"
why: PYTHONPATH and the user site come before an environment's own packages, so installing there changes nothing.
fix:
  - {goal: drop_path, variable: "{hidden.through.variable}", value: "{hidden.through.entry}"}
  - {goal: set_variable, variable: PYTHONNOUSERSITE, value: "1", when: not hidden.through.variable}
examples:
  - {is: fail, given: {hidden.hider.version: "2.2", hidden.package.version: "1.26"}}
  - {is: pass, given: {hidden.hider.version: "1.26", hidden.package.version: "1.26"}}
