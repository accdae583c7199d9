"""The only code that imports Numba: arrays in, arrays out.

Kernels allocate nothing, check nothing and return soon. Their callers validate the input, own the
arrays, and call again with more room when a kernel stops short.
"""
