"""The only code that touches the internals of numba and LLVM."""
