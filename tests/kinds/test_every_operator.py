"""Whatever is called on a special tensor, it gives the dense answer or one of our errors."""

import copy
import inspect
import io
import pickle

import numpy as np
import pytest

import typedtensor as tt
from typedtensor._core.dispatch.declare import PUBLIC

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def dense():
    return tt.tensor([[0.0, 2, 0], [-3, 0, 1], [0, 4, 5]])


KINDS = {
    "coo": lambda: tt.sparse_coo_tensor([[2, 0, 1, 1, 2, 2], [2, 1, 0, 2, 1, 2]], [7.0, 2, -3, 1, 4, -2]),
    "quantized": lambda: tt.quantize_per_tensor(dense(), 0.5, 9, tt.quint8),
    "nested": lambda: tt.nested.nested_tensor(list(dense())),
    "named": lambda: dense().rename("rows", "columns"),
}
MORE_KINDS = {
    "csc": lambda: dense().to_sparse_csc(),
    "bsr": lambda: dense().to_sparse_bsr((1, 3)),
    "channels": lambda: tt.quantize_per_channel(
        dense(), tt.tensor([1, 0.5, 0.25]), tt.arange(3), 1, tt.qint8
    ),
    "jagged": lambda: tt.nested.nested_tensor([dense(), dense()[:1]], layout=tt.jagged),
}


def as_dense(value):
    if isinstance(value, (tuple, list)) or inspect.isgenerator(value) or hasattr(value, "__next__"):
        return [as_dense(each) for each in value]
    if not isinstance(value, tt.Tensor):
        return value
    if value.is_nested:
        return value.to_padded_tensor(0)
    return value.dequantize() if value.is_quantized else value.rename(None).to_dense()


# These describe how a tensor is stored, or draw as many random numbers as it stores.
ABOUT_STORAGE = [
    "layout",
    "names",
    "has_names",
    "is_sparse",
    "is_sparse_csc",
    "is_sparse_compressed",
    "is_nested",
    "is_quantized",
    "sparse_dim",
    "dense_dim",
    "element_size",
    "itemsize",
    "nbytes",
    "is_floating_point",
    "is_signed",
    "type",
    "data_ptr",
    "storage",
    "untyped_storage",
    "result_type",
    "to_dense",
]
OPERATORS = {
    getattr(getattr(value, "fget", value), "_entry_point", None): (path, getattr(value, "fget", value))
    for path, value in PUBLIC.items()
}
OPERATORS = [each for entry, each in OPERATORS.items() if entry and entry.operator.operand_names]


def calls(function, make):
    """Guesses at arguments, with the special tensor in each place."""
    required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    guesses = {"Tensor": dense, "Operand": dense, "Sequence[Tensor]": lambda: [dense(), dense()]}
    places = [
        i for i, each in enumerate(required) if "Tensor" in each.annotation or "Operand" in each.annotation
    ]
    for chosen in [*([each] for each in places[:2]), places][: 1 if len(places) < 2 else 3]:

        def arguments(build, chosen=chosen):
            values = [
                guesses.get(p.annotation, dense if i in places else lambda: 1)()
                for i, p in enumerate(required)
            ]
            for place in chosen:
                values[place] = [build(), build()] if isinstance(values[place], list) else build()
            return values

        yield arguments(make), arguments(dense)


def outcome(function, arguments):
    tt.manual_seed(0)
    return as_dense(function(*arguments))


def assert_equal(actual, expected):
    if isinstance(expected, list):
        for first, second in zip(actual, expected, strict=True):
            assert_equal(first, second)
    elif isinstance(expected, tt.Tensor):
        tt.testing.assert_close(actual, expected, equal_nan=True)
    else:
        np.testing.assert_equal(actual, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_no_operator_misreads_a_special_tensor(kind):
    wrong, answered = [], 0
    for path, function in OPERATORS:
        name = path.rpartition(".")[2]
        if any(
            p.kind is p.KEYWORD_ONLY and p.default is p.empty
            for p in inspect.signature(function).parameters.values()
        ):
            continue
        for special, plain in calls(function, KINDS[kind]):
            try:
                actual = outcome(function, special)
            except tt.TensorError:
                continue
            try:
                expected = outcome(function, plain)
            except tt.TensorError:
                continue
            answered += 1
            try:
                if name not in ABOUT_STORAGE and (name, kind) not in DIFFERENT:
                    assert_equal(actual, expected)
            except AssertionError:
                wrong.append(path)
    assert not wrong, wrong
    assert answered > 50


# A quantized or nested tensor never equals a dense one.
DIFFERENT = {("equal", "quantized"), ("equal", "nested")}


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "named"])
@pytest.mark.parametrize(
    "read", [np.asarray, np.from_dlpack, tt.Tensor.tolist, tt.Tensor.numpy, lambda x: dense().copy_(x)]
)
def test_arrays_are_not_made_of_stored_values(kind, read):
    with pytest.raises((tt.UnsupportedError, BufferError)):
        read(KINDS[kind]())


def saved(value):
    stream = io.BytesIO()
    tt.save({"held": [value]}, stream)
    return tt.load(io.BytesIO(stream.getvalue()))["held"][0]


@pytest.mark.parametrize("kind", KINDS | MORE_KINDS)
@pytest.mark.parametrize("repeat", [saved, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_round_trips(kind, repeat):
    original = (KINDS | MORE_KINDS)[kind]()
    result = repeat(original.requires_grad_(not original.is_quantized))
    assert type(result) is type(original) and repr(result) == repr(original)
    assert result.requires_grad == original.requires_grad and as_dense(result).equal(as_dense(original))


@pytest.mark.parametrize("kind", KINDS | MORE_KINDS)
def test_a_special_tensor_serves_as_data(kind):
    original = (KINDS | MORE_KINDS)[kind]()
    assert tt.as_tensor(original) is original and tt.asarray(original) is original
    duplicate = tt.tensor(original)
    assert repr(duplicate) == repr(original)
    assert not np.shares_memory(duplicate._stored_array(), original._stored_array())
    if not original.is_quantized:
        assert as_dense(tt.as_tensor(original, tt.int8)).equal(as_dense(original).char())
        with pytest.raises(tt.TensorError, match="int8"):
            tt.tensor(100 * original, dtype=tt.int8)


@pytest.mark.parametrize("kind", ["coo", "named"])
def test_a_parameter_keeps_its_kind(kind):
    parameter = tt.nn.Parameter(KINDS[kind]())
    for each in (parameter, pickle.loads(pickle.dumps(parameter)), copy.deepcopy(parameter)):
        assert isinstance(each, tt.nn.Parameter) and isinstance(each, tt.FloatTensor2D)
        assert (each.layout, each.names) == (parameter.layout, KINDS[kind]().names)
    (parameter * parameter).sum().backward()
    with tt.no_grad():
        parameter -= parameter.grad / 4
    assert as_dense(parameter).equal(dense() / 2)


@pytest.mark.parametrize("kind", ["coo", "quantized", "named"])
def test_a_module_holds_a_special_buffer(kind):
    module, other = tt.nn.Module(), tt.nn.Module()
    module.register_buffer("held", KINDS[kind]())
    other.register_buffer("held", KINDS[kind]())
    other.double().to("cpu").load_state_dict(saved(module.state_dict()))
    assert as_dense(other.held).float().equal(dense())


def test_kinds_do_not_mix():
    with pytest.raises(tt.UnsupportedError, match="named tensor does not combine with a sparse one"):
        KINDS["named"]() + KINDS["coo"]()
