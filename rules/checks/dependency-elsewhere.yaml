id: dependency-elsewhere
family: package-mismatch
severity: error
for_each: requirement
when: present(requirement.source)
expect: requirement.met
message: "{framework} needs the real {requirement.name}, which does not come with it."
evidence:
  - "because: {requirement.reason}"
  - "in its place: {requirement.installed}"
why: The usual index has only an empty package of that name, so the install succeeds and the feature is missing.
symptoms: [unavailable because \w+ could not be imported]
caused_by: [package-shadowed]
fix:
  - {goal: manual, text: "Install {requirement.name}{requirement.specifier} from {requirement.source}."}
examples:
  - {is: fail, given: {requirement.source: an index, requirement.met: false}}
  - {is: pass, given: {requirement.source: an index, requirement.met: true}}
