id: build-failed
family: unexplained
severity: error
for_each: toolchain
when: toolchain.built or (present(toolchain.failure) and not toolchain.failure.blame.kind)
expect: toolchain.built
message: "A small trial by {toolchain.title} failed at {toolchain.failure.name}."
evidence:
  - "nvcc: {toolchain.nvcc}"
  - "host compiler: {toolchain.host_compiler}"
  - "{toolchain.failure.excerpt}"
  - "raised in: {toolchain.failure.blame.place}"
why: The build has all the files that we know it to need, and still failed.
caused_by: [compiler-missing, compiler-mismatch, damaged-package]
fix:
  - goal: manual
    text: Mend the compiler's first error, above. Flags in CFLAGS, CXXFLAGS or NVCC_PREPEND_FLAGS can cause one.
    when: not present(toolchain.failure.blame)
  - goal: manual
    text: Mend the error above. It struck in Python code, and no compiler reported one.
    when: present(toolchain.failure.blame)
examples:
  - {is: fail, given: {toolchain.failure.name: building an extension}}
  - {is: pass, given: {toolchain.built: true}}
