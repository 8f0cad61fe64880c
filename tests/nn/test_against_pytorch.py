import inspect
import pickle

import numpy as np
import pytest
from scipy import stats

import typedtensor as tt
from tests.oracle import as_array, assert_same, ours, torch
from typedtensor import nn
from typedtensor._core.trees import leaves_of, tree_map

from .table import CASES, build, layer, real

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
rnn, their_rnn = nn.utils.rnn, torch.nn.utils.rnn
LAYERS = [
    name for name in nn.__all__ if inspect.isclass(cls := getattr(nn, name)) and issubclass(cls, nn.Module)
]


def is_real(value):
    return isinstance(value, (tt.Tensor, torch.Tensor)) and value.is_floating_point()


def converted(value):
    return rnn.PackedSequence(*ours(value)) if isinstance(value, their_rnn.PackedSequence) else ours(value)


def assert_same_state(mine, theirs):
    assert list(mine.state_dict()) == list(theirs.state_dict())
    assert_same(list(mine.state_dict().values()), list(theirs.state_dict().values()))
    assert list(dict(mine.named_parameters())) == list(dict(theirs.named_parameters()))


def assert_same_step(mine, theirs, inputs, keywords=None, differentiated=None):
    inputs = tree_map(lambda each: each.clone() if is_real(each) else each, inputs)
    for each in filter(is_real, leaves_of(inputs[:differentiated])):
        each.requires_grad_()
    my_inputs, keywords = tuple(map(converted, inputs)), keywords or {}
    actual, expected = mine(*my_inputs, **ours(keywords)), theirs(*inputs, **keywords)
    assert_same(actual, expected)
    seeds = [real(*each.shape) for each in filter(is_real, leaves_of(expected))]
    tt.autograd.backward(list(filter(is_real, leaves_of(actual))), ours(seeds))
    torch.autograd.backward(list(filter(is_real, leaves_of(expected))), seeds)
    found, wanted = (
        [each.grad for each in (*filter(is_real, leaves_of(given)), *module.parameters())]
        for given, module in ((my_inputs, mine), (inputs, theirs))
    )
    assert_same(found, wanted)
    assert_same_state(mine, theirs)


def pair(case):
    """Ours and PyTorch's, with the same random weights."""
    mine, theirs = build(nn, case, ours).double(), build(torch.nn, case).double()
    if case.name.startswith("Lazy"):
        theirs(*case.inputs)
    for parameter in theirs.parameters():
        parameter.data = real(*parameter.shape) / 2
    mine.load_state_dict(ours(theirs.state_dict()))
    return mine, theirs


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_layers_match_step_for_step(case):
    mine, theirs = pair(case)
    for training, scale in ((True, 1), (True, 0.9), (False, 1)):
        first = case.inputs[0] * scale if is_real(case.inputs[0]) else case.inputs[0]
        count = 1 if case.name.endswith("Loss") else None
        assert_same_step(
            mine.train(training), theirs.train(training), (first, *case.inputs[1:]), case.keywords, count
        )
    assert repr(mine).startswith(f"{case.name.removeprefix('Lazy')}(")
    if "distance_function" not in case.options:
        assert_same_state(pickle.loads(pickle.dumps(mine)), theirs)


def test_every_layer_has_a_case():
    holders = {
        "Module",
        "ModuleList",
        "ModuleDict",
        "ParameterList",
        "ParameterDict",
        "RNNBase",
        "RNNCellBase",
    }
    assert set(LAYERS) - holders == {case.name for case in CASES}


def parameters_of(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()][
        1:
    ]


@pytest.mark.parametrize("name", LAYERS)
def test_arguments_have_the_same_names_and_defaults(name):
    for method in ("__init__", "forward"):
        mine, theirs = (parameters_of(getattr(getattr(each, name), method)) for each in (nn, torch.nn))
        theirs = [
            (n, kind, "relu" if default is torch.nn.functional.relu else default)
            for n, kind, default in theirs
        ]
        if name == "Hardtanh":
            theirs = theirs[:3]  # The rest are obsolete spellings.
        if name == "AvgPool1d":
            mine = mine[:5]  # Ours has divisor_override at every rank.
        if not any(kind is inspect.Parameter.VAR_POSITIONAL for _, kind, _ in theirs):
            assert mine == theirs


def assert_same_distribution(mine, theirs):
    first, second = as_array(mine).ravel(), as_array(theirs).ravel()
    assert mine.shape == tuple(theirs.shape)
    if np.ptp(second) == 0:
        assert_same(mine, theirs)
    else:
        assert stats.ks_2samp(first, second, method="asymp").pvalue > 1e-4
        assert first.std() == pytest.approx(second.std(), rel=4 / first.size**0.5)


@pytest.mark.parametrize(
    "case",
    [
        layer("Linear", 20, 600),
        layer("Bilinear", 9, 2, 600),
        layer("Conv2d", 4, 600, 3, groups=2),
        layer("ConvTranspose1d", 4, 600, 3, groups=2),
        layer("Embedding", 4, 600, padding_idx=1),
        layer("EmbeddingBag", 4, 600),
        layer("LSTM", 4, 100, 2, proj_size=9),
        layer("GRUCell", 4, 100),
        layer("PReLU", 3, 0.1),
        layer("MultiheadAttention", 100, 2, add_bias_kv=True),
        layer("MultiheadAttention", 100, 2, kdim=9),
        layer("Transformer", 64, 2, 1, 1, 128),
        layer("BatchNorm2d", 3),
        layer("InstanceNorm1d", 3, affine=True),
        layer("GroupNorm", 1, 3),
        layer("RMSNorm", 3),
        layer("LinearCrossEntropyLoss", 20, 600, bias=True),
    ],
    ids=lambda case: case.name,
)
def test_layers_start_alike(case):
    mine, theirs = build(nn, case).state_dict(), build(torch.nn, case).state_dict()
    for key, value in theirs.items():
        assert_same_distribution(mine[key], value)


@pytest.mark.parametrize(
    "name, args",
    [
        ("uniform_", (-1, 3)),
        ("normal_", (1, 2)),
        ("trunc_normal_", (1, 2, -1, 2)),
        ("trunc_normal_", (0, 1, 1, 3)),
        ("constant_", (3,)),
        ("ones_", ()),
        ("zeros_", ()),
        ("xavier_uniform_", (2,)),
        ("xavier_normal_", (2,)),
        ("kaiming_uniform_", (0.5,)),
        ("kaiming_normal_", (0, "fan_out", "tanh")),
        ("orthogonal_", (2,)),
        ("sparse_", (0.3,)),
    ],
)
def test_initialisers_draw_alike(name, args):
    shape = (200, 30) if name == "sparse_" else (200, 10, 3)
    parameter = nn.Parameter(tt.empty(shape))
    assert getattr(nn.init, name)(parameter, *args) is parameter and parameter.is_leaf
    assert_same_distribution(parameter, getattr(torch.nn.init, name)(torch.empty(shape), *args))


def test_exact_initialisers():
    for name, shape, args in (
        ("eye_", (3, 5), ()),
        ("dirac_", (6, 2, 3, 4), (2,)),
        ("dirac_", (2, 3, 5), ()),
    ):
        assert_same(
            getattr(nn.init, name)(tt.ones(shape), *args),
            getattr(torch.nn.init, name)(torch.ones(shape), *args),
        )
    for name in ("linear", "conv_transpose2d", "sigmoid", "tanh", "relu", "leaky_relu", "selu"):
        assert nn.init.calculate_gain(name) == pytest.approx(torch.nn.init.calculate_gain(name))


@pytest.mark.parametrize(
    "name, args",
    [
        ("clip_grad_norm_", (1.0,)),
        ("clip_grad_norm_", (1e3, 1)),
        ("clip_grad_norm_", (0.1, "inf")),
        ("clip_grad_value_", (0.5,)),
    ],
)
def test_clipping(name, args):
    mine, theirs = pair(layer("Linear", 4, 3))
    assert_same_step(mine, theirs, (real(5, 4),))
    assert_same(
        getattr(nn.utils, name)(mine.parameters(), *args),
        getattr(torch.nn.utils, name)(theirs.parameters(), *args),
    )
    assert_same([each.grad for each in mine.parameters()], [each.grad for each in theirs.parameters()])


@pytest.mark.parametrize("dim", [0, 1, None])
@pytest.mark.parametrize(
    "find", [lambda nn: nn.utils.weight_norm, lambda nn: nn.utils.parametrizations.weight_norm]
)
def test_weight_norm(find, dim):
    mine, theirs = pair(layer("Conv1d", 4, 3, 2))
    assert_same_step(find(nn)(mine, dim=dim), find(torch.nn)(theirs, dim=dim), (real(2, 4, 5),))
    for module in (mine, theirs):
        for parameter in module.parameters():
            parameter.data -= parameter.grad
    assert_same_step(pickle.loads(pickle.dumps(mine)), theirs.zero_grad() or theirs, (real(2, 4, 5),))


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("lengths", [(5, 3, 3, 1), (2, 5, 1, 4), (1,)])
def test_packing(lengths, batch_first):
    sequences, is_sorted = [real(each, 2).requires_grad_() for each in lengths], lengths[0] == max(lengths)

    def run(utils, sequences):
        padded = utils.pad_sequence(sequences, batch_first, 7.0)
        packed = utils.pack_padded_sequence(padded, list(lengths), batch_first, is_sorted)
        again, sizes = utils.pad_packed_sequence(packed, batch_first, -1.0, 6)
        again.square().sum().backward()
        left = utils.pad_sequence(sequences, batch_first, padding_side="left")
        unpacked = utils.unpack_sequence(utils.pack_sequence(sequences, is_sorted))
        return padded, packed, packed.float(), again, sizes, left, unpacked, [each.grad for each in sequences]

    assert_same(run(rnn, ours(sequences)), run(their_rnn, sequences))


@pytest.mark.parametrize("needs_grad", [(True, True), (False, True), (False, False)])
def test_backward_hooks(needs_grad):
    def run(module, inputs):
        seen = []

        def after(module, grad_input, grad_output):
            seen.append((grad_input, grad_output))
            return tuple(None if each is None else each + 1 for each in grad_input)

        module.register_full_backward_pre_hook(lambda module, grads: (grads[0] * 2,))
        module.register_full_backward_hook(after)
        module(*inputs).square().sum().backward()
        return seen, [each.grad for each in (*inputs, *module.parameters())]

    mine, theirs = pair(layer("Bilinear", 3, 3, 2))
    inputs = [real(4, 3).requires_grad_(each) for each in needs_grad]
    assert_same(run(mine, ours(inputs)), run(theirs, inputs))
