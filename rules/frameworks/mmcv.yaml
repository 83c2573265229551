name: mmcv
source: mmcv 1.7.2 and 2.2.0 (setup.py, __init__.py, utils/ext_loader.py, ops/nms.py); conda-forge's build of 2.2.0
module: mmcv
packages: [mmcv, mmcv-full]
conda: [mmcv]
extends: torch
build:
  - {backend: cuda, file: &ext mmcv/_ext.*.so, pattern: 'libcudart[-\w]*\.so\.(\d+)'}
  - {backend: unknown, file: *ext, pattern: 'lib(?:c10|torch)_(?:cuda|hip)'}
  # What setup.py builds where it sees no GPU and FORCE_CUDA is not set, as in an image build.
  - {backend: cpu, file: *ext}
  - {backend: unknown}
steps:
  # Before 2.0, the package called mmcv has no operators, and mmcv-full has them.
  - {name: import mmcv.ops, needs: load, versions: '>=2', run: import mmcv.ops}
  - name: non-maximum suppression
    needs: any
    run: |
      import importlib.util, unittest, torch
      if not importlib.util.find_spec("mmcv._ext"):
          raise unittest.SkipTest("it was built without operators")
      from mmcv.ops import nms
      boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]], device=device)
      assert nms(boxes, torch.tensor([0.9, 0.8, 0.7], device=device), 0.5)[1].tolist() == [0, 2]
