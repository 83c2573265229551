name: openmm
source: >-
  openmm 8.1.1, 8.2.0 and 8.6.1 (__init__.py); the plug-ins of openmm-cuda-12 8.2.0 and 8.6.1, openmm-cuda-13 8.6.1 and
  conda-forge's 7.7.0 and 8.4.0; Platform.cpp and CudaContext.cpp of August 2026
module: openmm
packages: [openmm]
conda: [openmm]
companions: [&plugin 'openmm-cuda(-\d+)?']
in_step: {*plugin : openmm}
variables: OPENMM_\w+
wheels_only: openmm.*
role: either
build:
  - {backend: cuda, file: &wheel OpenMM.libs/lib/plugins/libOpenMMCUDA.so, pattern: &nvrtc 'libnvrtc\.so\.(\d+)', role: gpu}
  - {backend: cuda, file: &conda '{prefix}/lib/plugins/libOpenMMCUDA.so', pattern: *nvrtc}
  - {backend: cuda, file: '{prefix}/lib/plugins/libOpenMMCudaCompiler.so', pattern: *nvrtc}  # OpenMM 7
  # Without the CUDA plug-in it can still reach a GPU, through OpenCL.
  - {backend: other, role: incidental}
compiler: nvrtc
ptx_from: nvrtc
loads:
  - {search: openmm-plugins, names: [libOpenMMCUDA.so], purpose: &purpose the CUDA platform}
  - {files: [*wheel, *conda], purpose: *purpose}
searches:
  openmm-plugins:
    root_is_list: true
    steps:
      - {via: OPENMM_PLUGIN_DIR, root: [$OPENMM_PLUGIN_DIR], folders: ['{root}'], final: true}
      - {via: bundled, folders: ['{package}/OpenMM.libs/lib/plugins', '{prefix}/lib/plugins']}
steps:
  - name: the energy of a bond
    needs: any
    run: |
      import openmm
      system, bond = openmm.System(), openmm.HarmonicBondForce()
      bond.addBond(system.addParticle(1.0), system.addParticle(1.0), 1.0, 2.0)
      system.addForce(bond)
      platform = openmm.Platform.getPlatformByName("CUDA" if device == "cuda" else "Reference")
      context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform)
      context.setPositions([openmm.Vec3(0, 0, 0), openmm.Vec3(2, 0, 0)])
      energy = context.getState(getEnergy=True).getPotentialEnergy()
      assert abs(energy.value_in_unit(energy.unit) - 1) < 1e-3
windows: {loads: []}
