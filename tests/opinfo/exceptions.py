"""Every check that is known to fail, with its reason. A listed headline check must really fail."""

# (operators, checks, reason). Names are separated by spaces.
EXCEPTIONS = [
    (
        "as_strided_scatter",
        "gradient complex-gradient second-gradient",
        "PyTorch gives an overwritten element a gradient; ours is zero, and passes gradcheck",
    ),
    (
        "cat gather",
        "errors",
        "out= overlaps an input only once PyTorch has resized it in place; ours gets new memory",
    ),
    (
        "nn.functional.multi_head_attention_forward",
        "float32 strided",
        "rounding: on two samples with outputs near 1,600, our error is three times PyTorch's",
    ),
    (
        "nn.functional.poisson_nll_loss",
        "uint8",
        "rounding: one sum cancels, and PyTorch's is 2e-5 from the exact one where ours is 9e-6",
    ),
    ("addbmm", "forms", "PyTorch's addbmm_ resizes its input; we refuse"),
    ("fft.ihfft2 fft.ihfftn", "forms", "PyTorch leaves out= empty when one axis is transformed"),
    (
        "cov",
        "complex-gradient second-gradient",
        "the sample's float32 weights are normalised with other rounding, which shows where terms cancel",
    ),
    (
        "linalg.norm.subgradients_at_zero masked.logaddexp",
        "second-gradient",
        "PyTorch gives NaN where we give 0",
    ),
    (
        "native_layer_norm nn.functional.ctc_loss nn.functional.scaled_dot_product_attention",
        "second-gradient",
        "PyTorch raises on its own sample",
    ),
]


def reason(name, check):
    return next(
        (why for names, checks, why in EXCEPTIONS if name in names.split() and check in checks.split()), None
    )
