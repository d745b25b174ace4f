"""The only compiled code. Kernels take arrays, fill arrays, and never allocate or raise."""
