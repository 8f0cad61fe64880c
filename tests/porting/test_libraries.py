"""What published libraries do as they load, and the insides of modules that they reach into."""

import copy
from collections import OrderedDict

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch
from typedtensor import nn
from typedtensor.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def test_a_compiled_extension_counts_as_missing():
    with pytest.raises(OSError, match=r"_C\.so holds operators"):
        tt.ops.load_library("_C.so")


def test_registrations_leave_their_functions_as_they_are():
    assert tt.library.register_fake("vision::nms")(len) is len
    assert tt.onnx.symbolic_helper.parse_args("v", "f")(len) is len
    assert tt._dynamo.config.patch(capture_scalar_outputs=True)(lambda: 3)() == 3


@pytest.mark.parametrize(
    "call",
    [
        "autograd.forward_ad.unpack_dual(x)",
        "ao.quantization.DeQuantStub()(L.ao.quantization.QuantStub()(x))",
        "add(x.resize(2, 6), x.resize_as(x.view(2, 6)))",
        "_softmax(x, 1, False)",
        "_softmax_backward_data(x, x.softmax(1), 1, x.dtype)",
        "_convert_indices_from_coo_to_csr(L.tensor([0, 0, 2, 2, 3]), 5)",
        "_sample_dirichlet(x.exp()).sum(-1)",
        "nn.LSTM(1, 1).permute_hidden((x, -x), L.tensor([2, 0, 1]))",
        "func.jacrev(L.sin, chunk_size=2)(x)",
        "jit.wait(L.jit.fork(L.add, x, other=1))",
        "jit.isinstance([x], list[L.Tensor]), L.jit.isinstance([x, 1], list[L.Tensor])",
        "jit.isinstance({'a': (x, 1)}, dict[str, tuple[L.Tensor, int]]), L.jit.isinstance(x, list[int])",
    ],
)
def test_calls_agree(call):
    x = torch.randn(4, 3)
    assert_same(*(eval(f"L.{call}", {"L": L, "x": each}) for L, each in ((tt, ours(x)), (torch, x))))


@pytest.mark.parametrize(
    "arguments", ["'cpu'", "L.half", "'meta', L.half, True", "L.ones(1).double()", "dtype=L.half"]
)
def test_the_arguments_of_to(arguments):
    found, wanted = (eval(f"L._C._nn._parse_to({arguments})", {"L": L}) for L in (tt, torch))
    assert [str(each).replace("typedtensor", "torch") for each in found] == list(map(str, wanted))


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"])
def test_floats_of_eight_bits_have_limits_but_no_tensors(name):
    dtype = getattr(tt, name)
    mine, theirs = tt.finfo(dtype), torch.finfo(getattr(torch, name))
    assert (mine.min, mine.max, mine.tiny, mine.bits) == (theirs.min, theirs.max, theirs.tiny, theirs.bits)
    assert copy.deepcopy(dtype) is dtype
    for use in (tt.ones(2).to, lambda dtype: tt.zeros(2, dtype=dtype), tt.set_default_dtype):
        with pytest.raises(tt.DTypeError, match="use bfloat16"):
            use(dtype)


def test_a_custom_operator():
    @tt.library.custom_op("tests::scaled", mutates_args=())
    def scaled(x, factor=2.0):
        return tt.from_numpy(x.numpy() * factor)

    x = tt.ones(2, requires_grad=True)
    with pytest.raises(tt.UnsupportedError, match="tests::scaled has no gradient"):
        scaled(x).sum().backward()
    tt.library.register_autograd(
        "tests::scaled",
        lambda ctx, grad: (grad * ctx.factor, None),
        setup_context=lambda ctx, inputs, output: setattr(ctx, "factor", inputs[1]),
    )
    (tt.ops.tests.scaled(x, factor=3.0) + tt.ops.tests.scaled.default(x)).sum().backward()
    assert x.grad.tolist() == [5, 5]
    scaled.register_kernel("cpu")(lambda x, factor: -x)
    assert scaled(x).tolist() == [-1, -1]
    with pytest.raises(tt.UnsupportedError, match="no kernel for the device type 'cpu'"):
        tt.library.custom_op("tests::gpu", lambda x: x, mutates_args=(), device_types="cuda")(x)


@pytest.mark.parametrize("trains", [False, True])
def test_counts_of_operations_agree(trains):
    def counts(L, counter):
        layers = L.nn.Conv2d(2, 4, 3, groups=2), L.nn.ConvTranspose2d(4, 3, 2, 2), L.nn.Linear(12, 5)
        model = L.nn.Sequential(layers[0], L.nn.Sequential(*layers[1:]))
        with counter:
            y = model(L.ones(2, 2, 8, 8))
            y = L.einsum("bij,bkj->bik", y[0], y[1]) @ L.ones(12, 7)
            if trains:
                y.sum().backward()
        # PyTorch forgets the groups in the gradient of a weight.
        extra = counter.get_flop_counts()["Sequential.0"].values()
        return counter.get_total_flops() - sum(extra), sum(
            counter.get_flop_counts()["Sequential.1.1"].values()
        )

    from torch.utils.flop_counter import FlopCounterMode as Theirs

    assert counts(tt, FlopCounterMode(display=False)) == counts(torch, Theirs(display=False))


def test_attention_is_counted_once(capsys):
    query, value = tt.ones(2, 3, 4, 8), tt.ones(2, 3, 4, 5)
    with FlopCounterMode():
        nn.functional.scaled_dot_product_attention(query, query, value)
    assert capsys.readouterr().out.split() == ["Global", f"{2 * 2 * 3 * 4 * 4 * (8 + 5):,}"]


def test_scatter_and_gather():
    x = tt.arange(6).view(3, 2)
    parts = nn.parallel.scatter({"x": x, "flag": True}, ["cpu"] * 2)
    assert [(len(each["x"]), each["flag"]) for each in parts] == [(2, True), (1, True)]
    assert nn.parallel.gather([(each["x"],) for each in parts], "cpu")[0].equal(x)
    layer = nn.Linear(2, 2)
    assert nn.parallel.data_parallel(layer, x.float()).cpu().equal(layer.cpu()(x.float()))


def test_a_tree_that_a_library_flattens_itself():
    trees = tt.utils._pytree
    kind = trees._get_node_type(tree := {"a": 1, "b": 2})
    items, context = trees.SUPPORTED_NODES[kind].flatten_fn(tree)
    assert trees.tree_unflatten(items, trees.TreeSpec(kind, context, [trees.LeafSpec()] * 2)) == tree


def test_the_class_of_an_instance_wraps_another_dtype():
    class Image(tt.Tensor): ...

    like = tt.zeros(2, 2, dtype=tt.uint8).as_subclass(Image)
    wrapped = tt.zeros(3).as_subclass(type(like))
    assert isinstance(wrapped, Image) and isinstance(wrapped, tt.FloatTensor1D)


def test_a_copied_dict_leaves_the_original_whole():
    """Meta-learning makes its differentiable copies in this way."""
    layer, clone = nn.Linear(2, 2), object.__new__(nn.Linear)
    clone.__dict__ = vars(layer).copy()
    clone._parameters = clone._parameters.copy()
    clone._parameters["weight"] = layer.weight * 2
    assert clone.weight.equal(layer.weight * 2) and len(list(layer.parameters())) == 2


def test_members_can_be_put_aside_and_back():
    layer = nn.Linear(2, 2)
    kept, layer._parameters = layer._parameters, {}
    kept["extra"] = None
    assert not (hasattr(layer, "weight") or hasattr(layer, "extra"))
    layer._parameters = kept
    assert layer.weight is kept["weight"]


def test_members_are_found_in_any_mapping():
    layer, extra = nn.Linear(2, 2), nn.Parameter(tt.ones(1))
    for cls in (dict, type(layer._parameters)):
        vars(layer)["_parameters"] = cls(OrderedDict(layer._parameters, extra=extra))
        assert layer.extra is extra and list(layer.state_dict()) == ["weight", "bias", "extra"]


@pytest.mark.parametrize("base", [nn.ModuleDict, nn.ParameterDict, nn.ModuleList, nn.Sequential])
def test_an_empty_container_calls_no_method_of_a_subclass(base):
    class Metrics(base):
        update = extend = __len__ = None

    assert list(Metrics().children()) == []
