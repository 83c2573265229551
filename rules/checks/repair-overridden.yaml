id: repair-overridden
family: library-unreachable
severity: warning
for_each: environment
# Never a pass, so that the repair which brings it to light is kept: `cudadoctor run` can use that.
when: environment.overriding_scripts
expect: not environment.overriding_scripts
message: A script of the environment's activation runs after cudadoctor's, and sets a repaired variable again.
evidence:
  - "runs later: {environment.overriding_scripts}"
why: conda runs the scripts in activate.d in the order of their names. The rest of the report assumes the repaired values.
fix:
  - {goal: manual, text: "Edit {environment.overriding_scripts}, or give it a name that sorts before zz-cudadoctor."}
examples:
  - {is: skip, given: {environment.kind: conda}}
  - {is: fail, given: {environment.overriding_scripts: [/env/etc/conda/activate.d/zzz.sh]}}
