id: build-lacks-package
family: compiler-missing
severity: error
for_each: build_file
when: file.supplier == "python"
expect: present(file.found) or toolchain.built
message: "{toolchain.title} cannot find {file.title} for {toolchain.activity}."
evidence:
  - "looked in: {file.looked_in}"
why: torch builds through setuptools, and through ninja where a package compiles as it runs.
symptoms: [Ninja is required to load C\+\+ extensions, "No module named 'setuptools'"]
fix:
  - {goal: constrain, package: "{file.name}", specifier: ">=1"}
examples:
  - {is: fail, given: {file.supplier: python}}
  - {is: pass, given: {file.supplier: python, file.found.path: /f}}
