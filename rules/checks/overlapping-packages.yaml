id: overlapping-packages
family: package-conflict
severity: warning
for_each: overlap
when: not overlap.intruder_needed_by
expect: overlap.overwritten
message: "{overlap.wanted} and {overlap.intruder} both own the same files."
evidence:
  - "on disk: those of {overlap.on_disk}, which are the right ones"
  - "shared: {overlap.listing}"
why: The package that is installed last wins. Upgrading or removing the other will overwrite or delete the files.
symptoms: [multiple CuPy packages are installed]
fix:
  - {goal: remove, package: "{overlap.intruder}"}
  - {goal: reinstall, package: "{overlap.wanted}"}
examples:
  - {is: fail, given: {overlap.overwritten: false}}
  - {is: pass, given: {overlap.overwritten: true}}
