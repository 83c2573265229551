# Test it:  cudadoctor rules test examples/team-rule.yaml
# Use it:   cudadoctor check --rules examples/team-rule.yaml
schema: 2
id: team-numba-cache
family: compiler-mismatch
severity: error
for_each: framework
when: framework.name == "numba-cuda"
expect: not matches(variables.NUMBA_CACHE_DIR, "^/shared/")
message: "{framework} would keep its compiled kernels on the shared disk."
evidence:
  - "NUMBA_CACHE_DIR: {variables.NUMBA_CACHE_DIR}"
why: The nodes have different toolkits, and must not load each other's kernels.
fix:
  - {goal: manual, text: Point NUMBA_CACHE_DIR at the node's own disk.}
examples:
  - {is: fail, given: {framework.name: numba-cuda, variables.NUMBA_CACHE_DIR: /shared/cache}}
  - {is: pass, given: {framework.name: numba-cuda, variables.NUMBA_CACHE_DIR: /scratch/cache}}
  - {is: skip, given: {framework.name: torch}}
