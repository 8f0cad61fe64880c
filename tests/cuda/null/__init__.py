"""The backend on real CuPy, over a driver that has no memory and runs nothing. It needs Linux and gcc.

CuPy's argument checks, type rules, strides and memory pool are real, and so is NVRTC, which compiles every
kernel. No value is: a read gives zeros. cuSOLVER, cuSPARSE and cuFFT have no stand-ins.
"""
