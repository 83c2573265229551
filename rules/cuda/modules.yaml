# Which package supplies a missing module. No other name is ever installed for one, unless a package declares it.
# Sources: the files of each wheel on PyPI; setuptools.pypa.io/en/stable/history.html (82.0.0 drops pkg_resources);
# github.com/python/cpython/issues/104773 (the modules that Python 3.13 drops).
modules:
  suppliers:
    pkg_resources: setuptools<82
    distutils: setuptools>=60  # Python 3.12 dropped it
    setuptools: setuptools
    # Modules that packages often import without declaring them.
    einops: einops
    importlib_metadata: importlib-metadata
    ninja: ninja
    numpy: numpy
    packaging: packaging
    psutil: psutil
    requests: requests
    six: six
    tqdm: tqdm
    typing_extensions: typing-extensions
    wheel: wheel
    yaml: pyyaml
    # Copies of what Python 3.13 dropped.
    aifc: standard-aifc
    audioop: audioop-lts
    cgi: standard-cgi
    chunk: standard-chunk
    imghdr: standard-imghdr
    pipes: standard-pipes
    sndhdr: standard-sndhdr
    sunau: standard-sunau
    telnetlib: standard-telnetlib

  # What a binary says under a NumPy that it was not compiled for. Source: the errors of pandas 1.5.3 and
  # opencv-python-headless 4.8.1 under NumPy 2.
  other_numpy: >-
    numpy\.\w+ size changed|numpy\.core\.(multiarray|umath) failed to import|compiled using NumPy 1\.x|_ARRAY_API not found

  # What libstdc++ prints for an exception that nothing catches. The group is its class. Seen in tilelang 0.1.11.
  uncaught: terminate called after throwing an instance of '([\w:]+)
