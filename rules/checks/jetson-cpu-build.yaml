id: jetson-cpu-build
family: wrong-build
severity: info
for_each: framework
when: host.jetson and not run.build and not present(parent)
expect: known(framework.backend) != "cpu"
message: "{framework} is a CPU-only build, on a Jetson."
evidence:
  - "Jetson Linux: {host.l4t}"
why: PyPI's aarch64 torch is CPU-only before 2.11.
caused_by: [overwritten-package, package-shadowed]
joins: [cpu-build]
source: the README of dusty-nv/jetson-containers
fix:
  - {goal: manual, text: "Install a {framework.name} that is built for this JetPack, from NVIDIA's Jetson wheels or pypi.jetson-ai-lab.io."}
examples:
  - {is: fail, given: {host.jetson: true, framework.backend: cpu}}
  - {is: pass, given: {host.jetson: true, framework.backend: cuda}}
