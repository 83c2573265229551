id: requirement-differs
family: package-mismatch
severity: warning
for_each: listed
when: present(listed.installed) and not present(listed.fights)
expect: listed.met
message: "{listed.owner} asks for {listed.requirement}, and gets {listed.installed}."
evidence:
  - "{listed.requirement}: {listed.place}"
why: >-
  Plug-ins share one environment, so few get the very release that they name, and most work all the same.
  It is a warning only where a package is older than the application itself asks for.
fix:
  - goal: constrain
    package: "{listed.installed}"
    specifier: "{listed.specifier}"
    when: listed.too_old and not listed.of_plug_in and not present(listed.elsewhere)
examples:
  - {is: fail, given: {listed.installed.version: 4.40, listed.met: false}}
  - {is: pass, given: {listed.installed.version: 4.50, listed.met: true}}
