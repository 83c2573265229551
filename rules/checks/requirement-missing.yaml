id: requirement-missing
family: package-mismatch
severity: error
for_each: listed
when: not listed.optional and not present(listed.installed)
expect: listed.met
message: "{listed.owner} requires {listed.requirement}, which this environment lacks."
evidence:
  - "{listed.requirement}: {listed.place}"
  - "not asked: {listed.further}, which that file adds to your index"
why: >-
  A set-up was interrupted, an update added a requirement, or a plug-in was copied in without its own.
  `fix` adds wheels from your own index, and leaves the GPU packages as they are.
fix:
  - {goal: add_requirement, value: "{listed.requirement}", when: not present(listed.elsewhere)}
  - goal: add_requirement
    value: "{listed.requirement}"
    text: "Install {listed.requirement} yourself, if you trust its source. {listed.place} takes it from {listed.elsewhere}"
  - goal: manual
    when: not present(listed.elsewhere)
    text: "Install what {listed.file} lists, as the instructions of {listed.owner} say."
examples:
  - {is: fail, given: {listed.requirement: einops, listed.met: false, listed.optional: false}}
  - {is: pass, given: {listed.requirement: einops, listed.met: true, listed.optional: false}}
  - {is: skip, given: {listed.requirement: einops, listed.optional: true}}
