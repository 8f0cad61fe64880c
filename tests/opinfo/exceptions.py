"""Every sample that is known to fail a check, with its reason. No other sample is excused."""

# The reason for a difference that comes and goes with the processor. Every other listed sample must fail.
ROUNDING = "rounding: "

# (operator, checks, the samples' positions as `python -m tests.opinfo` prints them, reason)
EXCEPTIONS = [
    (
        "as_strided_scatter",
        "gradient complex-gradient second-gradient",
        range(7),
        "PyTorch gives an overwritten element a gradient; ours is zero, and passes gradcheck",
    ),
    ("cat", "errors", [6], "out= is also an input, and we compute the result before storing it"),
    ("cat", "errors", [8], "PyTorch's failed call on sample 6 has left this one's input corrupt"),
    ("gather", "errors", [7], "out= overlaps the index once resized, and we compute the result before that"),
    (
        "nn.functional.multi_head_attention_forward",
        "float32 strided",
        [126, 174],
        ROUNDING + "with outputs near 1,600, our error is three times PyTorch's",
    ),
    ("addbmm", "forms", [1, 3, 4, 5], "PyTorch's addbmm_ resizes its input; we refuse"),
    ("fft.ihfft2", "forms", [3], "PyTorch leaves out= empty when one axis is transformed"),
    ("fft.ihfftn", "forms", range(2, 7), "PyTorch leaves out= empty when one axis is transformed"),
    ("cov", "complex-gradient", [6, 24], ROUNDING + "float32 weights are normalised, and then terms cancel"),
    (
        "cov",
        "second-gradient",
        [6, 15, 37],
        ROUNDING + "float32 weights are normalised, and then terms cancel",
    ),
    (
        "linalg.norm.subgradients_at_zero",
        "second-gradient",
        [0, 2, 4, 7, 8, 9, 10, 12, 14, 16, *range(19, 23), *range(36, 39), *range(43, 48), 52, 53],
        "PyTorch gives NaN where we give 0",
    ),
    ("masked.logaddexp", "second-gradient", [1, 3, *range(5, 11)], "PyTorch gives NaN where we give 0"),
    ("native_layer_norm", "second-gradient", [1, 5, 9, 13, 17], "PyTorch raises on its own sample"),
    ("nn.functional.ctc_loss", "second-gradient", range(12), "PyTorch raises on its own sample"),
    (
        "nn.functional.scaled_dot_product_attention",
        "second-gradient",
        [8, 9, 12, 13],
        "PyTorch raises on its own sample",
    ),
]


def excused(name, check):
    """The reason for each sample of a check that is known to fail, by its position."""
    return {
        position: why
        for operator, checks, positions, why in EXCEPTIONS
        if operator == name and check in checks.split()
        for position in positions
    }
