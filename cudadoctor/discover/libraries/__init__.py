"""CUDA's files on this machine: toolkits, copies, versions, and each package's search for them."""
