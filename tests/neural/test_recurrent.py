import itertools

import pytest

from ..oracle import torch
from .comparing import assert_agrees, doubles

GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


@pytest.mark.parametrize(("name", "projected"), [*itertools.product(GATES, [0]), ("lstm", 2)])
@pytest.mark.parametrize("form", ["padded", "batch_first", "packed"])
@pytest.mark.parametrize(("layers", "directions", "has_biases"), [(1, 1, True), (2, 2, True), (3, 1, False)])
def test_sequences(name, projected, form, layers, directions, has_biases):
    rows, hidden = GATES[name] * 4, projected or 4
    states = [(layers * directions, 3, width) for width in (hidden, 4)][: 1 + (name == "lstm")]
    parameters = []
    for layer, _ in itertools.product(range(layers), range(directions)):
        parameters += [(rows, hidden * directions if layer else 5), (rows, hidden)]
        parameters += [(rows,)] * (2 * has_biases) + [(projected, 4)] * bool(projected)

    def call(library, input, *rest):
        hx = rest[:2] if name == "lstm" else rest[0]
        shared = (hx, rest[len(states) :], has_biases, layers, 0.5, False, directions == 2)
        if form == "packed":
            return getattr(library, name)(input, library.tensor([3, 3, 2, 1, 1]), *shared)
        return getattr(library, name)(input, *shared, form == "batch_first")

    shape = {"padded": (4, 3, 5), "batch_first": (3, 4, 5), "packed": (10, 5)}[form]
    assert_agrees(call, *doubles(shape, *states, *parameters), order=2 if layers == 1 else 1)


@pytest.mark.parametrize("name", GATES)
@pytest.mark.parametrize("biases", [0, 2])
def test_cells(name, biases):
    def call(library, input, hidden, memory, *parameters):
        return getattr(library, f"{name}_cell")(
            input, (hidden, memory) if name == "lstm" else hidden, *parameters
        )

    rows = GATES[name] * 4
    assert_agrees(call, *doubles((3, 5), (3, 4), (3, 4), (rows, 5), (rows, 4), *[(rows,)] * biases))


def test_dropout_falls_between_layers():
    def call(library, input, hx, *parameters):
        return library.gru(input, hx, parameters, False, 2, 1.0, True, False, False)

    assert_agrees(call, *doubles((3, 2, 4), (2, 2, 4), *[(12, 4)] * 4, dtype=torch.float64))
