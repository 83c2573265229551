"""What `info`, `why` and `snapshot` add to a check: every copy of CUDA's parts, used or not."""
