id: addon-other-cuda
family: package-mismatch
severity: error
for_each: framework
when: present(parent.cuda) and present(framework.cuda) and framework.known and not framework.inferred
expect: framework.cuda.major == parent.cuda.major
message: "{framework} is built for CUDA {framework.cuda.major}, but {parent} for CUDA {parent.cuda}."
evidence:
  - "known from: {framework.build_evidence}"
why: An add-on and its framework must come from the same CUDA major, and so from the same index.
symptoms:
  - compiled with different CUDA (major )?versions
  - operator \S+ does not exist
  - libcudart\.so\.\d+:? cannot open
  - Could not load this library
caused_by: [package-shadowed, variant-forced]
joins: [addon-version-mismatch, addon-abi-mismatch]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {framework.known: true, framework.cuda: "12", parent.cuda: "13.0"}}
  - {is: pass, given: {framework.known: true, framework.cuda: "13", parent.cuda: "13.2"}}
