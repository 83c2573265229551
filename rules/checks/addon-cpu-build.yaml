id: addon-cpu-build
family: wrong-build
severity: error
for_each: framework
when: parent.backend == "cuda" and (framework.known or framework.backend != "unknown")
expect: known(framework.backend) != "cpu"
message: "{framework} is a CPU-only build, on a {parent.name} that is built for CUDA {parent.cuda}."
evidence:
  - "known from: {framework.build_evidence}"
why: Its operators then exist for the CPU alone, and fail on the first tensor that lives on a GPU.
symptoms: ["Could not run '[^']+' with arguments from the 'CUDA' backend", 'operator \S+ does not exist']
caused_by: [package-shadowed]
fix:
  - {goal: use_build, of: framework}
examples:
  - {is: fail, given: {parent.backend: cuda, framework.backend: cpu}}
  - {is: pass, given: {parent.backend: cuda, framework.backend: cuda}}
