"""The instructions that PyTorch's own kernels use. Ours are compiled for the processor at hand."""


def get_cpu_capability() -> str:
    return "DEFAULT"
