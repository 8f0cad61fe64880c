"""mypy's type, the meta result and the real result of random chains of operators agree, errors included."""

import random

import pytest

import typedtensor as tt
from typedtensor.nn import functional as F

from .running import check_sources, revealed

CHAINS = 400
DTYPES = ("float32", "float32", "float32", "float64", "float16", "int64", "uint8", "bool")
# In these, {d} and {e} are axes, {n} a small size, {t} a dtype, and {y} a fresh tensor.
STEPS = """
x + {y}; x * {y}; {y} - x; x / {y}; x @ {y}; x > {y}; x * 2; x - 0.5; -x; ~x; x.abs(); x.exp(); x.relu()
tt.where(x > 0, x, {y}); tt.maximum(x, {y}); x.clone().mul_({y}); x.to(tt.{t}); x.float()
x.sum({d}); x.sum(({d}, {e})); x.mean({d}, keepdim=True); x.amax({d}); x.argmax({d}); x.cumsum({d}); x.any()
x.max({d}).values; x.topk({n}, {d})[1]; x.sort({d}).indices; x.softmax({d}); F.gelu(x)
x.transpose({d}, {e}); x.mT; x.movedim({d}, {e}); x.flatten(); x.flatten({d}, {e})
x.unflatten({d}, ({n}, -1))
x.reshape({n}, -1); x.reshape(-1, {n}, 2); x.unsqueeze({d}); x.squeeze({d}); x.expand({n}, *x.shape)
x.repeat({n}, 1, 2); x.flip({d}); x.narrow({d}, 1, {n}); x.tril(); x.diagonal(); F.pad(x, (1, {n}))
x[{n}]; x[1:]; x[..., ::2]; x[None, :, :{n}]; x[:, -1]; x.chunk(2, {d})[0]; x.split({n}, {d})[-1]
tt.cat([x, {y}], {d}); tt.stack([x, x], {d}); F.linear(x, {y}); F.layer_norm(x, ({n},)); F.conv1d(x, {y})
F.max_pool1d(x, {n}); F.scaled_dot_product_attention(x, x, {y}); tt.einsum('...i,ij->...j', x, {y})
"""
STEPS = [step.strip() for line in STEPS.strip().splitlines() for step in line.split(";")]


def run(lines, device):
    """The type of `x` after each line, as mypy would show it, up to the first error."""
    scope, types = {"tt": tt, "F": F}, []
    with tt.device(device):
        for line in lines:
            try:
                exec(line, scope)
            except (tt.ShapeError, tt.DTypeError, tt.ArgumentError) as error:
                return [*types, f"error: {error}"]
            x = scope["x"]
            types.append(f"{type(x).__name__}{list(x.shape) if x.ndim else ''}")
    return types


def random_chain(rng):
    def fresh(like=()):
        shape = [rng.choice((1, 2, 3, 4, 6)) for _ in range(rng.randint(0, 3))]
        if like and rng.random() < 0.7:
            shape = rng.choice((like, like[-1:], like[::-1][:2], like[-1:] * 2))
        return f"tt.ones({tuple(shape)}, dtype=tt.{rng.choice(DTYPES)})"

    lines, scope = [f"x = {fresh((2, 3, 4))}"], {"tt": tt, "F": F}
    exec(lines[0], scope)
    while len(lines) < 9:
        axes = {name: rng.randint(-2, 2) for name in "de"}
        step = rng.choice(STEPS).format(
            **axes, n=rng.randint(1, 3), t=rng.choice(DTYPES), y=fresh(scope["x"].shape)
        )
        try:
            exec(f"x = {step}", scope)
        except tt.TensorError:
            if rng.random() < 0.15:
                return [*lines, f"x = {step}"]
        else:
            lines.append(f"x = {step}")
    return lines


@pytest.fixture(scope="module")
def chains():
    rng = random.Random(0)
    return [random_chain(rng) for _ in range(CHAINS)]


def test_meta_agrees_with_real(chains):
    results = [run(lines, "cpu") for lines in chains]
    assert [run(lines, "meta") for lines in chains] == results
    failing = sum(types[-1].startswith("error") for types in results)
    assert CHAINS / 5 < failing < CHAINS * 4 / 5


def test_mypy_agrees_with_real(chains, tmp_path):
    source, expected = ["import typedtensor as tt", "from typedtensor.nn import functional as F"], {}
    for number, lines in enumerate(chains):
        source.append(f"def chain_{number}() -> None:")
        for line, result in zip(lines, run(lines, "cpu"), strict=True):
            source.append(f"    {line}; reveal_type(x)")
            expected[len(source)] = (line, result)
    options = [f"--disable-error-code=tensor-{name}" for name in ("broadcast", "reshape", "squeeze")]
    said = {}
    for message in check_sources(tmp_path, {"chains": "\n".join(source)}, *options):
        text = f"error: {message.text}" if message.severity == "error" else revealed(message)
        said.setdefault(message.line, (expected[message.line][0], text))
    assert [(said.get(line), wanted) for line, wanted in expected.items() if said.get(line) != wanted] == []
