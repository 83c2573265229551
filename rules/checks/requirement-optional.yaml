id: requirement-optional
family: package-mismatch
severity: info
for_each: listed
when: listed.optional and not present(listed.installed)
expect: listed.met
message: "{listed.owner} can use {listed.requirement}, which this environment lacks."
evidence:
  - "{listed.requirement}: {listed.place}"
why: A comment in the file calls it optional, so `fix` leaves it out.
examples:
  - {is: fail, given: {listed.optional: true, listed.met: false}}
  - {is: pass, given: {listed.optional: true, listed.met: true}}
