"""Kernels in machine code, which are written as LLVM IR and loaded on the first large operand."""
