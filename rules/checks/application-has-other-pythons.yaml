id: application-has-other-pythons
family: harmless
severity: info
for_each: environment
when: present(environment.application)
expect: not environment.application.other_pythons
message: "{environment.application.name} also has {environment.application.other_pythons}, which was not examined."
why: Where a folder holds several Pythons, the one that its launcher names is examined. --env names another.
examples:
  - {is: fail, given: {environment.application.other_pythons: [/app/env]}}
  - {is: pass, given: {environment.application.name: ComfyUI}}
