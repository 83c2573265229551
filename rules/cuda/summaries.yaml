# A possible cause in words for the person who has the error: what is wrong, then what to do about it.
# By a rule's id, else by its family. Source: the rules of rules/checks, which they restate.
cpu-build: >-
  A CPU-only build is installed. Uninstall the package that lacks the GPU, and install its CUDA build; torch's are at
  download.pytorch.org/whl.
addon-cpu-build: An add-on such as torchvision is a CPU-only build. Reinstall it from torch's index, or compile it with FORCE_CUDA=1.
addon-abi-mismatch: >-
  A compiled add-on was built for another release of torch. Install its build for the torch that is there, or compile
  it again.
addon-version-mismatch: An add-on's release belongs to another release of torch. Install the matching one.
addon-other-cuda: An add-on is built for another CUDA than torch. Install both from the same index.
dependency-mismatch: A required package, such as NumPy or Triton, has a version that does not fit. Install the version that the error names, or that pip check asks for.
dependency-missing: The package is not installed for the Python that runs the program. Install it with that Python's -m pip.
cuda-build-on-amd: The GPU is not NVIDIA's, and so has no CUDA. An AMD card needs the ROCm build.
rocm-build-on-nvidia: The build is for AMD's ROCm. An NVIDIA card needs the CUDA build.
jetson-server-build: The build is not for a Jetson. Install NVIDIA's wheel for this JetPack.
uncompiled-package: A package was installed without its compiled part. Install a wheel, or build it again with CUDA's compiler at hand.
variant-missing: bitsandbytes has no binary for torch's CUDA or for this platform. Upgrade bitsandbytes.
variant-forced: BNB_CUDA_VERSION makes bitsandbytes ask for a binary that does not fit. Unset it.
library-missing: >-
  A CUDA library is not installed in the major version that the package was built for. Install that version, or the
  package's build for the CUDA that is there.
library-other-major: The CUDA libraries are of another major version than the package was built for. Install its build for them.
library-unreachable: The library is installed where the package does not look. Add its folder to LD_LIBRARY_PATH, or on Windows to PATH.
library-shadowed: >-
  Another copy of a CUDA library is loaded in place of the environment's own. Take the system's CUDA folder off
  LD_LIBRARY_PATH, or on Windows off PATH.
library-mismatch: A CUDA library is older than the package needs. Upgrade it within its major version.
package-shadowed: Python imports another copy of the package, from PYTHONPATH or the user's own folder. Remove that copy.
local-file-hides-package: A file or folder beside the program has the package's name. Rename it.
package-conflict: Two packages write the same files, as a CPU and a GPU build do. Uninstall both, and install only the one that is wanted.
package-damaged: Some of a package's files are missing or cut short. Reinstall it with --force-reinstall --no-cache-dir.
package-mismatch: Two packages have versions that do not fit each other. Install releases of the same time.
wrong-build: The installed build is not one for this GPU or platform. Install the CUDA build.
nvcc-missing: The build finds no nvcc. Install the CUDA toolkit of the major version that torch has, and point CUDA_HOME at it.
nvcc-other-major: nvcc is of another CUDA major than torch. Point CUDA_HOME at a matching toolkit, or install torch's build for this one.
nvcc-lacks-gpu: nvcc does not know the GPU's architecture. Use a toolkit that does.
gcc-too-new: The C++ compiler is newer than this nvcc accepts. Use an older compiler, or a newer toolkit.
build-lacks-tool: >-
  A C++ compiler or another build tool is missing. Install g++ and ninja, or on Windows the C++ Build Tools of Visual
  Studio.
build-lacks-header: A header that the build needs is missing. Install the whole CUDA toolkit, and Python's development files.
variable-leads-nowhere: CUDA_HOME or CUDA_PATH names a folder that holds no toolkit. Correct it.
compiler-missing: A compiler, or a file that it needs, is not found. Install the one that the error names.
compiler-mismatch: A compiler or its headers have a version that does not fit. Use one toolkit, of the CUDA that the package is built for.
gpu-unsupported: >-
  The installed build has no code for this GPU. A new card needs a build for a newer CUDA, and an old card one for an
  older CUDA.
devices-masked: CUDA_VISIBLE_DEVICES hides the GPU. Unset it, or set it to an index that nvidia-smi -L shows.
devices-cut-off: The program asks for a GPU that is not there, or that CUDA_VISIBLE_DEVICES leaves out. Correct the index.
gpu-hidden: A variable keeps the GPU out of reach. Unset it.
compiler-newer-than-driver: The code was compiled by a newer CUDA than the driver knows. Update the driver, or use an older toolkit.
ptx-newer-than-driver: The build's GPU code is newer than the driver can read. Update the driver, or install a build for an older CUDA.
driver-too-old: The NVIDIA driver is too old for the package's CUDA. Update the driver, or install a build for an older CUDA.
driver-stub: The toolkit's stub of libcuda is loaded in place of the driver. Take the stubs folder off LD_LIBRARY_PATH.
driver-compat-rejected: >-
  A cuda-compat copy of libcuda is loaded, which this GPU or driver refuses. Take its folder off the library path, or
  update the host's driver.
wsl-linux-driver: A Linux driver is installed inside WSL, and hides the one from Windows. Remove it.
driver-wrong-library: Another copy of libcuda is loaded in place of the driver's own. Take its folder off the library path.
driver-missing: No NVIDIA driver is installed, or the machine has no NVIDIA GPU. nvidia-smi must work first.
driver-missing-on-windows: No NVIDIA driver is installed, or the machine has no NVIDIA GPU. nvidia-smi must work first.
container-without-gpu: The container was started without the GPU. Install the NVIDIA Container Toolkit, and add --gpus all.
driver-module-mismatch: The driver was updated, and its old kernel module is still loaded. Restart the machine.
driver-module-not-loaded: The driver's kernel module is not loaded, as after a kernel update. Restart, or reinstall the driver.
driver-uvm-wedged: The driver is stuck, as after a suspend or an update. Reload the module nvidia_uvm, or restart the machine.
driver-uvm-missing: The module nvidia_uvm is not loaded. Run sudo nvidia-modprobe -u -c 0, or restart the machine.
driver-fabric-not-ready: Fabric Manager is not running. Start it, in the driver's own version.
gpu-taken: Another process holds the GPU in exclusive mode. nvidia-smi shows which.
gpu-full: The GPU has too little free memory for the library to start. nvidia-smi shows who holds it.
driver-not-ready: The driver or the GPU is not available to this process. See what nvidia-smi says there.
system-too-old: The system's glibc or libstdc++ is older than the package needs. Use a newer system or libstdc++, or an older wheel.
shared-memory-small: /dev/shm is too small. Give Docker --shm-size or --ipc=host.
cpp-runtime-too-old: >-
  The Visual C++ runtime is too old. Install the latest Visual C++ Redistributable, and rename any msvcp140.dll beside
  python.exe.
cpp-runtime-missing: The Visual C++ runtime is missing. Install the latest Visual C++ Redistributable.
cpp-runtime-of-another-package: Another package, such as PyQt, has loaded an old Visual C++ runtime first. Import the GPU package before it.
msvc-unsupported: This nvcc does not accept this release of Visual Studio. Use a newer toolkit, or older Build Tools.
address-space-capped: ulimit -v caps the address space, of which CUDA reserves a great deal. Lift the cap.
build-predates-gpu: The build is older than the GPU. Install one for a newer CUDA.
compiler-predates-gpu: The package compiles as it runs, with a CUDA that is older than the GPU. Install a newer one.
compiler-dropped-gpu: The package compiles as it runs, with a CUDA that has dropped this GPU. Install its build for an older one.
library-lacks-gpu: A library such as cuDNN has no code for this GPU. Install a release of it that has.
cluster-job-without-gpu: The job was given no GPU. Ask for one with --gpus=1.
container-without-compute: The container lacks the compute capability. Set NVIDIA_DRIVER_CAPABILITIES=compute,utility.
devices-denied: This user or container may not open the GPU's device files. Join their group, or restart the container.
driver-off-path: The driver's libcuda lies where the loader does not look. Add its folder to LD_LIBRARY_PATH.
driver-link-missing: The linker finds no libcuda.so. Add the toolkit's stubs folder to LIBRARY_PATH.
driver-refuses: The driver loads, but does not start. Restart the machine or the container, and look in dmesg.
gpu-lost: A GPU has fallen off the bus. Restart the machine, and check the card's power.
gpu-broken: The GPU itself reports a fault. Reset it, or restart the machine.
gpu-mig-without-instance: MIG is on, with no instance to use. Create one, or turn MIG off.
rocm-device-missing: The ROCm build finds no /dev/kfd. Load amdgpu, or give the container that device.
rocm-device-denied: This user may not open the AMD GPU's device files. Join the groups render and video.
rocm-gpu-unsupported: The ROCm build has no code for this AMD GPU. Install one that has, or set HSA_OVERRIDE_GFX_VERSION to a near target.
onnxruntime-needs-preload: onnxruntime does not find NVIDIA's wheels by itself. Call onnxruntime.preload_dlls() first.
host-limit: A limit of the container or the job is too low. Raise it.
unexplained: A step failed, and its reason is not in this line.
harmless: This needs no repair.
