id: requirement-fights-stack
family: package-mismatch
severity: warning
for_each: listed
when: present(listed.fights) or listed.met
expect: not present(listed.fights)
message: "{listed.owner} asks for {listed.requirement}, so an install of its requirements would harm the GPU stack."
evidence:
  - "{listed.place}: {listed.requirement} {listed.fights}"
why: Launchers and plug-in managers install these files again, at a start or an update, and that undoes a repair.
fix:
  - {goal: manual, text: "Loosen or remove {listed.requirement} in {listed.place}, or update {listed.owner}."}
examples:
  - {is: fail, given: {listed.fights: would replace torch 2.5.1}}
  - {is: pass, given: {listed.met: true}}
