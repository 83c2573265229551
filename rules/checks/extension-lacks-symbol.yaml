id: extension-lacks-symbol
family: package-mismatch
severity: error
for_each: unbound
when: not unbound.better
expect: unbound.supplier != "library"
message: "{framework} was compiled against another {unbound.library} than the one that loads."
evidence:
  - "loads: {unbound.provider}"
  - "lacks: {unbound.examples}, for {unbound.requester}"
why: The library and the binary that calls it come from releases that do not belong together.
symptoms: ['undefined symbol: _Z', "version [`'‘](?!GLIBC|CXXABI|GCC)\\S+ not found"]
caused_by: [package-conflict, damaged-package, package-shadowed, dependency-mismatch]
fix:
  - {goal: reconcile, package: "{unbound.requester.owner}", value: "{unbound.provider.owner.name}", when: not unbound.provider.preloaded}
  - {goal: manual, when: unbound.provider.preloaded, text: "Take {unbound.provider.entry} out of {unbound.provider.variable}."}
  - {goal: manual, text: "Install the release of {unbound.provider.owner.name} that {unbound.requester.owner} was built with."}
  - {goal: manual, when: not (unbound.provider.owner or unbound.provider.preloaded), text: "Have the loader find a {unbound.library} that fits."}
examples:
  - {is: fail, given: {unbound.supplier: library}}
  - {is: pass, given: {unbound.supplier: cuda}}
