import os
from importlib.util import find_spec

import cudadoctor
from cudadoctor.cli import main

if find_spec("cudadoctor.rules") is None:
    # In a clone that is not installed, rules/ lies beside the package.
    cudadoctor.__path__.append(os.path.dirname(cudadoctor.__path__[0]))
main()
