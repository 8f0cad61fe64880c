import pytest

import typedtensor as tt
from typedtensor.nn import functional as F


def plain():
    return tt.arange(24.0).view(2, 3, 4).sin()


def named():
    return plain().rename("N", "C", "L")


def assert_named(actual, expected, names):
    for first, second in (
        zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]
    ):
        assert first.names == tuple(None if name == "_" else name for name in names)
        assert first.rename(None).equal(second)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "logsumexp", "max", "min", "median", "nanmedian", "mode", "std", "argmax", "all"]
)
def test_reductions(name):
    assert_named(getattr(tt, name)(named(), "C"), getattr(tt, name)(plain(), 1), "NL")
    assert_named(
        getattr(named(), name)(dim="L", keepdim=True), getattr(plain(), name)(2, keepdim=True), "NCL"
    )


@pytest.mark.parametrize(
    "name",
    ["log_softmax", "softmax", "cummax", "cummin", "cumprod", "cumsum", "logcumsumexp", "sort", "flip"],
)
def test_operators_along_an_axis(name):
    assert_named(getattr(named(), name)("C"), getattr(plain(), name)(1), "NCL")


@pytest.mark.parametrize(
    ("by_name", "by_position", "names"),
    [
        (lambda x: x.kthvalue(2, "L"), lambda x: x.kthvalue(2, 2), "NC"),
        (lambda x: x.sum(["N", "L"]), lambda x: x.sum([0, 2]), "C"),
        (lambda x: x.select("C", 1), lambda x: x[:, 1], "NL"),
        (lambda x: x.unbind("N"), lambda x: x.unbind(), "CL"),
        (lambda x: x.index_copy("N", tt.tensor([1, 0]), x), lambda x: x.flip(0), "NCL"),
        (lambda x: x.diagonal(outdim="D", dim1="N", dim2="L", offset=1), lambda x: x.diagonal(1, 0, 2), "CD"),
        (lambda x: x.flatten(["C", "L"], "F"), lambda x: x.flatten(1), "NF"),
        (lambda x: tt.flatten(x, "N", "C", "F"), lambda x: x.flatten(0, 1), "FL"),
        (lambda x: x.rename(None).flatten(1, 2, out_dim="F"), lambda x: x.flatten(1), "_F"),
        (lambda x: x.unflatten("L", [("H", 2), ("W", -1)]), lambda x: x.view(2, 3, 2, 2), "NCHW"),
        (lambda x: x.permute("L", "N", "C").transpose("N", "C"), lambda x: x.permute(2, 1, 0), "LCN"),
        (lambda x: x.mT.unsqueeze(1), lambda x: x.mT.unsqueeze(1), "N_LC"),
        (lambda x: x[:1].squeeze("N"), lambda x: x[0], "CL"),
        (lambda x: x[None, 1, ..., ::2], lambda x: x[None, 1, ..., ::2], "_CL"),
        (lambda x: x[[1, 0]], lambda x: x.flip(0), "___"),
        (lambda x: tt.cat([x, plain()], "C"), lambda x: tt.cat([x, x], 1), "NCL"),
        (lambda x: 1 - F.relu(plain() * x[0]), lambda x: 1 - (x * x[0]).relu(), "_CL"),
        (lambda x: x @ x.mT.rename(C="K"), lambda x: x @ x.mT, "NCK"),
        (lambda x: x.align_to("L", "X", ...), lambda x: x.permute(2, 0, 1)[:, None], "LXNC"),
        (lambda x: x.sum(["N", "L"]).align_as(x), lambda x: x.sum([0, 2], True), "NCL"),
        (lambda x: tt.align_tensors(x, x[0].t())[1], lambda x: x[:1], "NCL"),
        (lambda x: x.rename("A", ...).rename(L=None).refine_names(..., "Z"), lambda x: x, "ACZ"),
        (lambda x: x.view(6, 4), lambda x: x.view(6, 4), "__"),
        (lambda x: tt.fft.fft(x, dim="C"), lambda x: tt.fft.fft(x, dim=1), "___"),
        (lambda x: plain().add_(x), lambda x: 2 * x, "NCL"),
        (lambda x: x.transpose_("N", "L").unsqueeze_(0), lambda x: x.transpose(0, 2)[None], "_LCN"),
        (lambda x: tt.sum(x, "C", out=tt.empty(0)), lambda x: x.sum(1), "NL"),
    ],
)
def test_names_follow_an_operator(by_name, by_position, names):
    assert_named(by_name(named()), by_position(plain()), names)


def test_creation():
    for x in (tt.zeros(2, 3, names=("N", None)), tt.tensor([[1.0]], names=["N", None], requires_grad=True)):
        assert isinstance(x, tt.FloatTensor2D) and x.names == ("N", None) and "names=('N', None)" in repr(x)
    assert named().size("L") == 4 and type(named().rename(None)) is tt.FloatTensor3D


def test_views_share_memory_and_history():
    leaf = tt.ones(2, 2, names=("A", "B"), requires_grad=True)
    x = leaf * 2
    x.rename(None)[0].mul_(3)
    x[:, 0] *= 5
    x.sum("A").backward(tt.ones(2, names=["B"]))
    assert leaf.grad.tolist() == [[30, 6], [10, 2]] and not leaf.grad.has_names()
    with pytest.raises(tt.AutogradError, match="leaf"):
        leaf.zero_()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: x.sum("X"), "no dimension is named 'X'"),
        (lambda x: plain().sum("N"), "no dimension is named 'N'"),
        (lambda x: tt.ones(2, 2, names=("A", "A")), "repeated"),
        (lambda x: tt.ones(2, names=("A", "B")), "2 names do not fit 1"),
        (lambda x: tt.ones(2, names=["a b"]), "identifier"),
        (lambda x: x.add_(x.rename(C="X")), "'C' meets 'X'"),
        (lambda x: x.copy_(tt.ones(4, names=["X"])), "'L' meets 'X'"),
        (lambda x: x.rename(C=None) + tt.ones(3, 4, names=["N", None]), "different places"),
        (lambda x: x @ x.mT, "a name twice"),
        (lambda x: x.refine_names("X", ...), "cannot be refined"),
        (lambda x: x.align_to("N", "L"), "'C' has no place"),
        (lambda x: x.flatten(["N", "L"], "F"), "not neighbours"),
        (lambda x: x.resize_(24), r"rename\(None\)"),
        (lambda x: tt.zeros(2, layout=tt.sparse_coo, names=["A"]), "cannot have names"),
    ],
)
def test_bad_input_changes_nothing(make, message):
    x = named()
    with pytest.raises(tt.TensorError, match=message):
        make(x)
    assert_named(x, plain(), "NCL")
