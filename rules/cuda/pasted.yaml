# How `check --from` and `explain` read the text that people paste.
#
# A line is matched without its Markdown, with single spaces, in any letter case. Every repeat needs a bound, unless
# a fixed word or the line's start comes before it and nothing follows, so that reading takes linear time.
#
#   pattern   its named groups are what the line states. <V> stands for a version
#   sets      further values that a match states
#   of        what printed the line, as the reader is told
#   after     a pattern that the line before must match
#   loose     a person may have typed it, or it is only a hint. It counts where no program's line says otherwise
#
# The keys:
#   name, version, origin   a package. The origin is import (its __version__), pip, conda or prose
#   build, channel          of a conda package
#   cupy_cuda               the CUDA that CuPy is built for
#   torch_cuda              torch.version.cuda, or none
#   named_cuda              a CUDA that the person names or installs for. It only orders the possible causes
#   architectures           those that torch has code for
#   available               whether torch reaches a GPU: yes, no
#   gpu, index, capability  an NVIDIA card; in_use marks the one that the program took
#   other_gpu               a card that is not NVIDIA's
#   driver, driver_cuda     the driver's version and its CUDA; nvidia_smi is none where that program gave no answer
#   system, machine, python, nvcc
#   error, wsl, jetson, amd the text has a traceback, or speaks of these
#   installer               pip, uv or conda, where the text shows a list of theirs or a folder
#   folder, site, module    the Python's own folder, its site-packages, and a package in a traceback
#
# Sources: torch/utils/collect_env.py of torch 2.5.1; vllm/collect_env.py; transformers' commands/env.py; Unsloth's
# models/llama.py; bitsandbytes' diagnostics/cuda.py; cupyx/_runtime.py. The banners of ComfyUI, A1111, Forge, Ultralytics
# and xformers, and the tables of nvidia-smi, are as their users posted them, such as in
# https://github.com/Comfy-Org/ComfyUI/issues/10468 and https://github.com/AUTOMATIC1111/stable-diffusion-webui/issues/9828
forms:
  # collect_env, and the many reports that borrow its words.
  - {pattern: 'Is debug build ?:', of: collect_env}
  - {pattern: '(?<!for )\b(Py)?Torch[ _]version ?(\([\w?]{1,14}\))? ?: ?<V>', sets: {name: torch, origin: import}}
  - {pattern: 'CUDA used to build PyTorch ?: ?(?P<torch_cuda>\d\d?\.\d)', of: collect_env}
  - {pattern: 'CUDA used to build PyTorch ?: ?(None|Could not collect)', sets: {torch_cuda: none}, of: collect_env}
  - {pattern: 'CUDA runtime version ?: ?(?P<nvcc>\d\d?\.\d)\.\d'}  # collect_env asks nvcc for it
  - {pattern: 'Cuda compilation tools, release (?P<nvcc>\d\d?\.\d)', of: nvcc}
  - {pattern: '\bGPU (?P<index>\d\d?) ?: (?P<gpu>(NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|RTX|[AH]\d00)((?! Nvidia driver| GPU \d)[\w -]){0,50})'}
  - {pattern: 'Nvidia driver version ?: ?(No CUDA|Could not collect)', sets: {nvidia_smi: none}}
  - {pattern: '\[pip3?\] (?P<name>[\w.-]{1,60})==<V>', sets: {origin: pip, installer: pip}}
  - {pattern: '\bvLLM (version ?: ?|API server version |LLM engine \(v)<V>', sets: {name: vllm, origin: import}, of: vLLM's report}

  # Lists of packages.
  - {pattern: '^Package Version\b|\bpip3? (list|freeze|show)\b', sets: {installer: pip}, of: pip's list}
  - {pattern: '^Using Python (?P<python>3\.\d\d?)\.\d{1,2} environment at|\buv pip (list|freeze)', sets: {installer: uv}}
  - {pattern: '^(?P<name>[a-z][\w.-]{0,60})(==| )<V>( ([A-Z]:\\|/)\S{1,200})?$', sets: {origin: pip}}
  - {pattern: '^"(?P<name>[a-z][\w.-]{0,60})==<V>",?$', sets: {origin: pip}}
  - {pattern: '"name": "(?P<name>[\w.-]{1,60})", "version": "<V>"', sets: {origin: pip, installer: pip}, of: pip's list}
  - {pattern: '^[\w.-]{1,60} @ \S{1,300}/(?P<name>\w{1,60})-<V>-(cp|py)\d', sets: {origin: pip}}
  - {pattern: '^Version: <V>$', after: '^Name: (?P<name>[\w.-]{1,60})$', sets: {origin: pip, installer: pip}, of: pip show}
  - pattern: '^Requirement already satisfied: (?P<name>[\w.-]{1,60})[^(]{1,300}(\(from .{1,300}\) )?\(<V>\)$'
    sets: {origin: prose}
    loose: true
  - pattern: '(^|\[conda\] )(?P<name>[a-z][\w.-]{0,60}) <V> (pypi_0 pypi|<pip>)'
    sets: {origin: pip}
  - pattern: >-
      (^|\[conda\] )(?P<name>[a-z][\w.-]{0,60}) (?P<version>\d[\w.]{0,30})
      (?P<build>(?!pypi_)(\w[\w.]{0,50}_\w{1,12}|\d{1,3}|cuda|cpu))( (?P<channel>[\w/.:-]{1,80}))?$
    sets: {origin: conda, installer: conda}
    of: conda's list
  - pattern: '^(?P<name>[a-z][\w.-]{0,60})=(?P<version>\d[\w.]{0,30})=(?P<build>[\w.]{1,60})$'
    sets: {origin: conda, installer: conda}
    of: conda's list
  - pattern: '(ana|mini)conda|miniforge|mambaforge|conda-forge|conda-bld|/croot/|[/\\]\.?conda[/\\]|^mkl[-_](fft|service)\b|\bconda install|^\(base\) '
    sets: {installer: conda}

  # nvidia-smi. From the 600 series on, its heading has KMD and UMD.
  - {pattern: 'NVIDIA-SMI \d{3}', of: nvidia-smi}
  - {pattern: '(Driver|KMD) Version ?: ?(?P<driver>[3-9]\d\d\.\d{1,3}(\.\d{1,3})?)'}
  - {pattern: '(Driver|KMD) Version ?: ?[\d.]{5,12} CUDA (UMD )?Version ?: ?(?P<driver_cuda>\d\d\.\d)'}
  - pattern: '^(?P<index>\d\d?) (?P<gpu>[a-z][\w .-]{1,40}?) (On|Off|WDDM|TCC|MCDM|N/A) ([\da-f]{4,8}:|N/A)'
    of: nvidia-smi
  - {pattern: '^(?P<gpu>(NVIDIA|Tesla|GeForce|Quadro) [\w -]{2,40}), (?P<driver>[3-9]\d\d\.[\d.]{2,7})', of: nvidia-smi}
  - {pattern: 'Product Name ?: (?P<gpu>(NVIDIA|Tesla|GeForce|Quadro) [\w -]{2,40})', of: nvidia-smi}

  # Applications' banners.
  - {pattern: '(Device|Name): cuda:\d\d? (?P<gpu>(?!AMD|Radeon)[\w -]{2,50}) :', sets: {in_use: yes, available: yes}, of: a start-up banner}
  - {pattern: 'Device: (?P<gpu>(?!AMD|Radeon)[\w -]{2,50}) \(cuda:\d', sets: {in_use: yes, available: yes}, of: a start-up banner}
  - {pattern: '\b(?P<name>xformers|torchvision|torchaudio|numpy|jax|jaxlib|tensorflow|triton|bitsandbytes)( version)? ?: <V>', sets: {origin: import}}
  - {pattern: '\btorch: <V>', sets: {name: torch, origin: import}}
  - {pattern: '(^|\\ )Pytorch ?: <V>', sets: {name: torch, origin: import}}
  - {pattern: '^CUDA Runtime (?P<torch_cuda>\d\d?\.\d)$', after: '^(CPU capability usage|NNPACK)', of: torch's configuration}
  - {pattern: 'PyTorch \S{5,30} with CUDA \w{3,5} \(you have <V>\)', sets: {name: torch, origin: import}, of: xformers' warning}
  - {pattern: 'Python-(?P<python>3\.\d\d?)\.\d{1,2} torch-<V>', sets: {name: torch, origin: import}, of: a start-up banner}
  - {pattern: 'CUDA:\d\d? \((?P<gpu>(?!AMD|Radeon)[\w -]{2,50}), \d', sets: {in_use: yes, available: yes}}
  - pattern: '/ (GPU: )?(?P<gpu>(?!AMD|Radeon)[\w -]{2,50})\. (Num GPUs = \d{1,3}\. )?Max memory'
    sets: {in_use: yes, available: yes}
    of: a start-up banner
  - {pattern: '\. CUDA Toolkit ?[:=] (?P<torch_cuda>\d\d\.\d)\.'}  # Unsloth's "CUDA:" before it is the capability
  - {pattern: 'PyTorch version \(\w{3,11}\?\): \S{5,40} \((True|CUDA)\)', sets: {available: yes}, of: Hugging Face's report}
  - {pattern: 'PyTorch version \(\w{3,11}\?\): \S{5,40} \((False|NA)\)', sets: {available: no}, of: Hugging Face's report}
  - {pattern: '(GPU type|Accelerator): (?P<gpu>(NVIDIA|Tesla|GeForce|Quadro) [\w -]{2,40})'}
  - {pattern: 'Using GPU in script\?: no', sets: {nvidia_smi: none}, loose: true}
  - pattern: 'PyTorch settings found: CUDA_VERSION=(?P<torch_cuda>1\d\d), Highest Compute Capability: \(?(?P<capability>\d\d?(\.|, )\d)'
    sets: {available: yes}
    of: bitsandbytes' report
  - {pattern: 'CuPy Version ?: <V>', sets: {name: cupy, origin: import}, of: CuPy's report}
  - {pattern: 'CUDA Build Version ?: (?P<cupy_cuda>1\d{4})\b'}
  - {pattern: 'CUDA Driver Version ?: (?P<driver_cuda>1\d{4})\b'}
  - {pattern: 'Device (?P<index>\d\d?) Name ?: (?P<gpu>(?!AMD|Radeon)[\w -]{2,50})'}

  # What torch and TensorFlow say in their warnings.
  - {pattern: '^(\S{1,300} UserWarning: )?(?P<gpu>[\w -]{2,50}) with CUDA capability sm_(?P<capability>\d{2,3}) is not compatible', sets: {in_use: yes}}
  - {pattern: 'Found GPU\d\d? (?P<gpu>[\w -]{2,50}) which is of \w{4,7} capability (\(CC\) )?(?P<capability>\d\d?\.\d)', sets: {in_use: yes}}
  - {pattern: 'PyTorch install supports CUDA capabilities (?P<architectures>(sm_\d{2,3}a? ?){1,20})(\.|$)'}
  - {pattern: 'driver on your system is too old \(found version (?P<driver_cuda>\d{4,5})\)'}
  - {pattern: 'Warning: CUDA initialization: ', sets: {available: no}}
  - {pattern: 'name: (?P<gpu>[\w -]{2,50}), pci bus id: \S{1,20} compute capability: (?P<capability>\d\d?\.\d)'}
  - {pattern: 'CUDA out of memory|device=.cuda:\d|no kernel image is available|device-side assert', sets: {available: yes}, loose: true}

  # Python's prompt, and the lines of a script that prints the same.
  - {pattern: '^[''"]?<V>[''"]?$', after: '\b(?P<name>torch|torchvision|torchaudio)\.__version__\W{0,3}$', sets: {origin: import}, of: Python's prompt}
  - {pattern: '\b(?P<name>torch|torchvision|torchaudio)\.__version__[\W]{1,8}((is|returns?|gives?) \W?)?<V>', sets: {origin: import}}
  - {pattern: '^[''"]?(?P<torch_cuda>\d\d\.\d|none)[''"]?$', after: 'torch\.version\.cuda\W{0,3}$'}
  - {pattern: '(?<!if )torch\.version\.cuda\)? ?([:#]|=|->|is|returns?) ?\W?(?P<torch_cuda>\d\d\.\d|none)\b'}
  - {pattern: '^(Out\[\d{1,4}\]: )?True$', after: 'cuda\.is_available\(\)\W{0,3}$', sets: {available: yes}}
  - {pattern: '^(Out\[\d{1,4}\]: )?False$', after: 'cuda\.is_available\(\)\W{0,3}(returns?:?)?$', sets: {available: no}}
  - {pattern: '\bCUDA[ .](is.)?available(\(\))?\W{1,5}(True|Yes)\b', sets: {available: yes}}
  - {pattern: '\bCUDA[ .](is.)?available(\(\))?\W{1,5}(False|No)\b', sets: {available: no}}

  # GitHub's issue forms put the answer under its heading.
  - {pattern: '^(tf|v)? ?<V>', after: '^(py)?(?P<name>torch|tensorflow|vllm) version$', sets: {origin: prose}, loose: true}
  - {pattern: '^(?P<python>3\.\d\d?)\b', after: '^Python version$', loose: true}
  - {pattern: '\b(?P<name>[a-z][\w-]{1,40}) <V> requires torch==[\w+.]{3,30}, but you have', sets: {origin: prose}, of: pip's warning}
  - {pattern: 'requires torch==[\w+.]{3,30}, but you have (?P<name>torch) <V>', sets: {origin: prose}}
  - {pattern: '(Error|Exception): |Traceback \(most|Segmentation fault|\bCannot import\b', sets: {error: yes}, loose: true}

  # The platform.
  - {pattern: '\b(OS|Platform|System)( \w{1,12})? ?[:=]? (Microsoft )?(Windows|win32|nt\b)(?!.{0,40}WSL)|\[MSC v\.\d', sets: {system: Windows}}
  - {pattern: '\b(OS|Platform) ?[:=]? (Linux|Ubuntu|Debian|CentOS|Red Hat|Rocky|Fedora|Arch Linux)|(^|\) )\[GCC \d', sets: {system: Linux}}
  - {pattern: '\b(OS|Platform) ?[:=]? (mac ?OS|Mac OSX|Darwin)', sets: {system: Darwin}}
  - {pattern: '\b[A-Z]:\\{1,2}\w|\\site-packages\\|win_amd64|\bWinError\b|\bWDDM\b|DLL load failed|\bwin(dows)? ?1[01](x64)?\b(?!.{0,40}WSL)|\bon Windows\b(?!.{0,40}WSL)', sets: {system: Windows}, loose: true}
  - {pattern: '(?<!/Library)/lib/python3|linux.x86.64|\.so\.\d|(?<!e\.g\., Linux )\bUbuntu|\bCentOS|/usr/local/cuda|\bWSL|^nvidia.nccl(.cu1\d)?[ =]', sets: {system: Linux}, loose: true}
  - {pattern: '(?<![:\w])/Users/\w|/opt/homebrew|\bMacBook|\bApple (M\d|Silicon)|\bmacOS\b', sets: {system: Darwin}, loose: true}
  - {pattern: '(Platform|OS) ?:.{0,80}aarch64|aarch64-linux-gnu|\bJetson\b|\bJetPack\b|-tegra', sets: {machine: aarch64}}
  - {pattern: '\bJetson\b|\bJetPack\b|-tegra', sets: {jetson: yes}}
  - {pattern: '\bWSL|microsoft-standard', sets: {wsl: yes}}
  - {pattern: '\bPython version ?: ?(?P<python>3\.\d\d?)\b'}
  - {pattern: '^Python (?P<python>3\.\d\d?)\.\d{1,2} (\(|packaged|Anaconda)'}
  - {pattern: '(/lib/python|\bPython ?[:=]{0,2} ?)(?P<python>3\.\d\d?)\b', loose: true}
  - {pattern: '\b(?P<folder>python_embedd?ed)[/\\]'}
  - {pattern: 'Embedded Python: true', sets: {folder: python_embeded}, loose: true}
  - {pattern: '[/\\](?P<folder>\.?venv)[/\\]{1,2}(lib|Scripts|bin)[/\\]', loose: true}
  - {pattern: '(^|[ "''])(?P<site>(/|[A-Z]:\\)[^"'':]{1,250}?-packages)[/\\]'}
  - {pattern: '-packages[/\\]{1,2}(?P<module>\w{1,60})'}

  # People's own words.
  - pattern: >-
      \b(py)?(?P<name>torch|torchvision|torchaudio|xformers|tensorflow|numpy|onnxruntime-gpu|vllm|jax|ctranslate2|numba)( version( \([\w ]{1,20}\))?)?( is)?( ?[:=-]{1,2} ?| )v?<V>
    sets: {origin: prose}
    loose: true
  - pattern: >-
      \b(py)?(?P<name>torch|tensorflow)( version)?( is)?( ?[:=]{1,2} ?| )?v?(?P<version>[12]\.\d\d?)(?!\.?[\w*+]| ?(/|or\b|and (later|above)))
    sets: {origin: prose}
    loose: true
  - {pattern: '\bcuda( ?toolkit)?( version)?( is)?[ :=-]{0,3}v?(?P<named_cuda>([89]|1[0-3])\.\d)', loose: true}
  - {pattern: '(\d\+|whl/)cu(?P<named_cuda>\d{2,3})\b', loose: true}
  - pattern: '\b(?P<gpu>(RTX|GTX|GeForce|Tesla|Quadro)[ -]?(RTX |GTX )?(PRO )?[AKMPTV]?\d{1,4}( ?Ti)?( Ada)?|[AHVB][12]00|[345]0[6-9]0 ?(Ti|RTX)|((?<=my )|(?<=\ba )|(?<=nvidia )|(?<=GPU: ))[345]0[6-9]0)\b'
    loose: true
  - {pattern: '\b(?P<other_gpu>(Radeon )?RX ?\d{3,4}( ?XTX?)?|Radeon (Pro|VII)|Instinct MI\d{2,3}X?)\b', loose: true}
  - {pattern: '\bAMD (GPU|APU|card|graphics)\b|\bGPU[\w ]{0,30}: AMD\b|\bgfx\d{3}', sets: {amd: yes}, loose: true}
  - {pattern: '\bdriver( version)?( is)?:? v?(?P<driver>[3-9]\d\d(\.\d{1,3}){0,2})\b', loose: true}

# Loose versions and cards on such a line are what someone wants, or has elsewhere.
hearsay: >-
  \b(install|uninstall|collecting|downloading|cached|requires?|needs?|tried|try|(up|down)grad|built for|worked|works|should|before|previous)|\binstalling\b|https?:

# The words before an environment, where a text shows several.
works: \b(work(s|ed|ing)|fine|good|before|previous(ly)?|old)\b
fails: (\bnot?|n't|\bnon|stopped)[ -](longer )?work|\b(fail(s|ed|ing)?|broken?|bad|crash(es)?|after(wards)?|now)\b

# A CPU-only build is a fault only where the text shows a GPU or an error, or says that one is wanted.
asks_for_gpu: \b(gpus?|cuda|graphics|video card|nvidia|processor)\b(?!.{0,24}[:?])|\b(on|uses?|using|only) (the |my )?cpu

# The release of torch in an add-on's label, as in +pt25cu124 and +cu12torch2.6cxx11abiFALSE. Source: rules/sources.
torch_in_label: \+(pt(\d)(\d\d?)c|\w*torch(\d)\.(\d\d?)(?!\d|.*higher))

# Where a text has no list of packages, a repair moves these along with their framework.
usual_addons: [torchvision, torchaudio]

# The CUDA of the drivers before releases.yaml, which run no later minor. Source: the table "CUDA Toolkit and
# Corresponding Driver Versions", as Meson's mesonbuild/modules/cuda.py has it.
old_drivers: {384: 9.0, 390: 9.1, 396: 9.2, 410: 10.0, 418: 10.1, 440: 10.2}

# In place of a cause's own words, where the text's packages pass that rule's check.
where_passed:
  cpu-build: >-
    Another package than those shown, or another Python's copy of it, is built without CUDA. The traceback's last lines
    name it: install its CUDA build, or compile it again where nvcc is found.
  gpu-unsupported: >-
    Another package than those shown, such as a compiled add-on, has no code for this GPU. The traceback's last
    lines name it: install its build for this GPU, or compile it here.

# What the rest of the text means for an error's possible causes, by their ids. `doubts` moves one to the end.
traits:
  Windows:
    rules_out: >-
      (?x: container- | cluster- | wsl- | jetson- | rocm- | driver-(module|uvm|stub|off-path|other|compat|shadowed|link|fabric) |
      devices-(denied|missing) | gcc- | system-too-old | interpreter-without | address-space | shared-memory | gpu-mig )
  Linux: {rules_out: .*-windows$|windows-}
  no WSL: {rules_out: wsl-}
  WSL: {rules_out: driver-(module|uvm|other), favours: wsl-}
  NVIDIA's GPU: {rules_out: cuda-build-on-amd|rocm-(?!build-on-nvidia)}
  AMD's GPU alone: {favours: cuda-build-on-amd}
  a driver: {rules_out: driver-missing|driver-module-not-loaded|container-without-gpu|driver-other-module|wsl-without}
  no driver: {favours: driver-missing|driver-module-not-loaded|container-without-gpu}
  torch on the GPU: {rules_out: driver-missing|devices-masked|container-without|driver-module-not-loaded}
  an nvcc of another major: {favours: nvcc-other-major}
  a GPU that every CUDA since serves: {rules_out: .*-dropped-gpu}
  a CUDA older than the GPU: {favours: .*-predates-gpu|gpu-unsupported|nvcc-lacks-gpu}
  a CUDA before 11 and no GPU: {favours: .*-predates-gpu|gpu-unsupported}  # it has no code for any card since 2020
  torch for CUDA: {doubts: cpu-build}
  a GPU that newer CUDA has dropped: {favours: .*-dropped-gpu|gpu-unsupported|gpu-lacks-feature|extension-lacks-gpu}
  a CUDA that knows the GPU: {doubts: .*-predates-gpu}
