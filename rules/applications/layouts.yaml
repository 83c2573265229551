# Where applications keep their Python, their launchers and their requirements.
# Paths are relative, and may hold a *. Patterns match a whole name, in any letter case.

# The folders in which any application or project may keep its Python.
pythons:
  - .venv  # ComfyUI Desktop. Source: https://github.com/Comfy-Org/desktop/blob/main/src/virtualEnvironment.ts
  - venv
  - env
  - python_embeded  # as ComfyUI spells it
  - python_embedded
  - installer_files/env
  - portable_env
  - system/python

# A script is a launcher if it starts Python and has such a name, or starts the folder's own on an entry script.
launchers: '(run|start|launch|webui|gui)([-_ ](user|linux|windows|app|ui|web|webui|gui|server|comfyui|nvidia|cuda|gpu|cpu|amd|intel)([-_ \d].*)?)?'
entry_scripts: '(main|app|launch|webui|gui|server|run|start)\.py'
never_launchers: '.*(test|train|eval|bench|experiment|install|update|setup|build|lint).*'
# Of several launchers, the first that matches is the one in use. webui-user.bat calls webui.bat.
preferred_launchers: ['webui-user', '.*(nvidia|cuda|gpu).*', 'run|start|launch|webui']

# Words in the name of a launcher or a requirements file that is one of several, for a kind of machine.
for_nvidia: 'nvidia|cuda\d*|cu\d+|gpu|linux|windows|win'
for_others: 'cpu|amd|rocm\d*|zluda|intel|xpu|ipex|arc|npu|apple|mac|macos|mps|directml|dml|vulkan|nowheels'

# A comment that makes its line optional, or as a heading the lines below it.
optional: '\b(optional(ly)?|non[- ]?essential|not (required|needed)|only (if|for|needed)|extras?|dev|development|tests?|testing|docs)\b'

# Packages that install the same modules, so that any one of them meets a line that names another.
# The variants in rules/frameworks count too. Source: each project's page on pypi.org
interchangeable:
  - 'opencv(-contrib)?-python(-headless)?|(py-)?opencv'
  - 'onnxruntime(-(gpu|directml|openvino|rocm|migraphx|silicon|training))?'
  - 'pillow(-simd)?'
  - 'triton(-windows)?|pytorch-triton(-rocm|-xpu)?'
  - 'bitsandbytes(-windows)?'
  - 'psycopg2(-binary)?'

# What puts a program and a Python into one folder. Every one of `signs` must be there.
installers:
  - name: ComfyUI portable
    signs: [python_embeded, ComfyUI/main.py]
    code: ComfyUI
    source: https://github.com/comfyanonymous/ComfyUI/blob/master/.github/workflows/stable-release.yml
  # The archive itself could not be opened. Its README names run.bat, and the folders are those that
  # public copies of its environment.bat name.
  - name: Forge's one-click package
    signs: [system/python, webui]
    code: webui
    source: https://github.com/lllyasviel/stable-diffusion-webui-forge/blob/main/README.md
  - name: Pinokio
    signs: [pinokio.js, app]
    pythons: [app/env]
    code: app
    source: https://github.com/pinokiofactory/comfy/blob/main/start.js
  - name: Stability Matrix
    signs: [../../Packages, ../../settings.json, venv]
    source: https://github.com/LykosAI/StabilityMatrix/blob/main/StabilityMatrix.Core/Models/Packages/BaseGitPackage.cs

# Folders that hold several applications.
# Source: https://github.com/LykosAI/StabilityMatrix/blob/main/StabilityMatrix.Core/Services/SettingsManager.cs
collections: [Packages/*/venv, Data/Packages/*/venv]

# The first whose `signs` are all there describes the folder. Of `requirements`, the first that exists counts.
programs:
  - name: ComfyUI
    signs: [custom_nodes, comfy]
    plug_ins: [custom_nodes]
    source: https://github.com/comfyanonymous/ComfyUI/blob/master/nodes.py
  # The program itself, with its requirements.txt, lies elsewhere.
  - name: ComfyUI Desktop
    signs: [custom_nodes, .venv, models, user]
    plug_ins: [custom_nodes]
    source: https://github.com/Comfy-Org/desktop/blob/main/src/config/comfyConfigManager.ts
  - name: Forge
    signs: [launch.py, modules_forge]
    requirements: [requirements_versions.txt]
    plug_ins: [extensions]
    source: https://github.com/lllyasviel/stable-diffusion-webui-forge/blob/main/modules/launch_utils.py
  - name: Stable Diffusion web UI
    signs: [launch.py, webui.py, extensions-builtin]
    plug_ins: [extensions]
    source: https://github.com/AUTOMATIC1111/stable-diffusion-webui/blob/master/modules/launch_utils.py
  - name: text-generation-webui
    signs: [server.py, portable_env, user_data]
    requirements: [requirements/portable/requirements.txt, requirements.txt]
    plug_ins: [extensions, user_data/extensions]
    enabled_in: [user_data/CMD_FLAGS.txt, user_data/settings.yaml]
    source: https://github.com/oobabooga/text-generation-webui/blob/main/start_linux.sh
  # It comes with extensions whose requirements are installed only on request.
  - name: text-generation-webui
    signs: [server.py, one_click.py]
    requirements: [requirements/full/requirements.txt, requirements.txt]
    plug_ins: [extensions, user_data/extensions]
    enabled_in: [user_data/CMD_FLAGS.txt, user_data/settings.yaml, CMD_FLAGS.txt, settings.yaml]
    source: https://github.com/oobabooga/text-generation-webui/blob/main/one_click.py
  # Any other with ComfyUI's plug-in folder.
  - signs: [custom_nodes]
    source: https://github.com/comfyanonymous/ComfyUI/blob/master/nodes.py

# ComfyUI passes over such a plug-in. The web UIs list theirs in config.json.
disabled_plug_ins: '\..*|.*\.disabled|__pycache__'
