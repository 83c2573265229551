id: cpu-build
family: wrong-build
severity: error
for_each: framework
when: run.gpu_expected and not present(parent)
expect: known(framework.backend) != "cpu"
message: "{framework} is a CPU-only build."
evidence:
  - "known from: {framework.build_evidence}"
  - "conda build: {framework.package.build}"
why: >-
  An installer that sees no driver, as in an image build, picks the CPU build without a word, and some
  packages need an extra or another index for their GPU build.
symptoms:
  - 'not compiled with GPU support'
  - 'not (built|linked) with (support for )?(CUDA|GPU)'
  - not compiled with CUDA enabled
  - CUDA-enabled jaxlib is not installed
  - is not in available provider names
  - not compiled with CUDA support
  - compiled without GPU support
  - Could not run '[^']+' with arguments from the 'CUDA' backend
  - Unknown backend:? '?(gpu|cuda)
caused_by: [overwritten-package, package-shadowed]
fix:
  - {goal: use_build, of: framework}
  - goal: manual
    when: framework.name in ["tensorflow", "jax"] and environment.platform == "win32"
    text: On Windows, {framework.name} reaches a GPU only inside WSL 2. Install it there.
examples:
  - {is: fail, given: {run.gpu_expected: true, framework.backend: cpu}}
  - {is: pass, given: {run.gpu_expected: true, framework.backend: cuda}}
  - {is: skip, given: {run.gpu_expected: false, framework.backend: cpu}}
