"""Speed and memory, as ratios within one run. docs/accuracy.md has the method and the figures."""
