"""The machine: its GPUs and driver, the container or job around us, or a declared target."""
