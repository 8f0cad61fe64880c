import inspect
import operator
import pickle
import subprocess
import sys
from typing import Generic, Literal, TypeVar

import numpy as np
import pytest
from beartype import beartype

import typedtensor as tt

from ..optional import require
from .common import B, Batch, D, H, violates

torch = require("torch", "to check its tensors")

import typedtensor.torch as hints  # noqa: E402
from typedtensor.torch import Dim, FloatTensor1D, FloatTensor2D, TensorOf, check, checked  # noqa: E402

Scaled = hints.Tensor[*Batch, D]
CLASSES = [name for name in hints.__all__ if "Tensor" in name and name != "TensorOf"]


@checked
def project(x: FloatTensor2D[B, D], weight: FloatTensor2D[D, H]) -> FloatTensor2D[B, H]:
    check(x, FloatTensor2D[B, Literal[3]])
    return check(x @ weight, FloatTensor2D[B, H])


@checked
class Scale(torch.nn.Module, Generic[D]):
    def __init__(self, width: Dim[D]) -> None:
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(width))

    def forward(self, x: hints.FloatTensor[*Batch, D]) -> hints.FloatTensor[*Batch, D]:
        return check(check(x * self.gain, Scaled), hints.FloatingTensor)


def test_a_tensor_belongs_to_the_same_classes_as_ours():
    assert len(CLASSES) == 19 * 8
    for dtype in ("bool", "uint8", "int32", "uint16", "bfloat16", "float32", "complex64"):
        for shape in [(), (1, 1), (1,) * 7]:
            theirs = torch.zeros(shape, dtype=getattr(torch, dtype))
            ours = tt.zeros(shape, dtype=getattr(tt, dtype))
            for name in CLASSES:
                assert isinstance(theirs, getattr(hints, name)) == isinstance(ours, getattr(tt, name))
            assert not isinstance(ours, hints.Tensor) and not isinstance(theirs, tt.Tensor)
    assert issubclass(FloatTensor2D, (hints.FloatingTensor2D, torch.Tensor))
    assert pickle.loads(pickle.dumps(FloatTensor2D[B, D])) is FloatTensor2D[B, D]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("FloatTensor2D", (2, 3)),
        ("FloatTensor2D", ()),
        ("LongTensor0D", (3,)),
        ("LongTensor", (3,)),
        ("BoolTensor", (True,)),
        ("DoubleTensor", ([0.1],)),
        ("Tensor", ([1, 2],)),
        ("Tensor", ([1j],)),
        ("Tensor1D", ([1, 2],)),
        ("IntegralTensor", (np.ones(2, "int8"),)),
        ("FloatingTensor", (np.ones(2),)),
        ("HalfTensor1D", (np.ones(2),)),
    ],
)
def test_constructors_agree_with_ours(name, arguments):
    theirs, ours = getattr(hints, name)(*arguments), getattr(tt, name)(*arguments)
    assert type(theirs) is torch.Tensor
    tt.testing.assert_close(tt.from_dlpack(theirs), ours, rtol=0, atol=0)


def test_constructors_copy_take_options_and_refuse():
    data = torch.ones(2)
    FloatTensor1D(data).zero_()
    assert data.sum() == 2 and FloatTensor1D(data.shape).tolist() == [0, 0]
    made = hints.FloatingTensor2D[B, B](2, 2, dtype=torch.half, device="meta", requires_grad=True)
    assert (made.dtype, made.is_meta, made.requires_grad, made.is_leaf) == (torch.half, True, True, True)
    for construct in (
        lambda: FloatTensor2D(2),
        lambda: FloatTensor2D([1.0]),
        lambda: FloatTensor2D[B, B](1, 2),
    ):
        with pytest.raises(tt.ShapeError):
            construct()
    for construct in (lambda: FloatTensor1D(2, dtype=torch.int8), lambda: FloatTensor1D(np.array([1j]))):
        with pytest.raises(tt.DTypeError):
            construct()


def test_a_subclass_has_instances_of_its_own():
    class Image(FloatTensor2D[H, D]): ...

    assert isinstance(Image(2, 2), Image[B, B]) and not isinstance(Image(2, 3), Image[B, B])
    assert not isinstance(torch.zeros(2, 2), Image) and type(Image(2, 2).sum()) is torch.Tensor


class Subclass(torch.Tensor): ...


@pytest.mark.parametrize(
    "convert",
    [torch.clone, torch.nn.Parameter, lambda x: x.to("meta"), lambda x: x.as_subclass(Subclass)],
)
def test_checked(convert):
    for _ in range(3):
        assert project(convert(torch.ones(2, 3)), convert(torch.ones(3, 4))).shape == (2, 4)
        with violates(r"must be FloatTensor2D\[D, H\], not float32\[4, 4\]: 4 does not match D = 3"):
            project(convert(torch.ones(2, 3)), convert(torch.ones(4, 4)))
        with violates(r"not float64\[2, 3\]"):
            project(convert(torch.ones(2, 3).double()), convert(torch.ones(3, 4)))


def test_tensors_that_stand_for_those_of_a_gpu():
    with torch._subclasses.FakeTensorMode():
        x = torch.ones(2, 3, device="cuda")
        assert isinstance(x, FloatTensor2D[B, Literal[3]]) and not isinstance(x, FloatTensor2D[B, B])


@pytest.mark.filterwarnings("ignore")
def test_sizes_that_a_tensor_does_not_have_are_unknown():
    @checked
    def take(x: hints.FloatTensor3D[B, H, D], size: Dim[D]): ...

    rows = [torch.ones(2, 3), torch.ones(4, 3)]
    for _ in range(2):
        take(torch.nested.nested_tensor(rows), 3)
        take(torch.nested.nested_tensor(rows, layout=torch.jagged), 3)
        take(torch.nn.UninitializedParameter(), 3)
        take(torch.ones(1, 1, 3).to_sparse(), torch.tensor(3))
        with violates():
            take(torch.nested.nested_tensor(rows, layout=torch.jagged), 4)


@pytest.mark.parametrize("enforce", [checked, beartype])
def test_variables_of_dtypes_and_of_tensors(enforce):
    F = TypeVar("F", bound=hints.FloatingTensor)

    @enforce
    def total(x: TensorOf[F, B, D], start: TensorOf[F, D], others: list[torch.Tensor]) -> None: ...

    total(torch.ones(2, 3).half(), torch.ones(3).half(), [torch.ones(1)])
    with violates("float32 does not match F = float16"):
        total(torch.ones(2, 3).half(), torch.ones(3), [])
    with pytest.raises(TypeError, match="the other library's"):
        tt.TensorOf[F, D]


def test_a_variable_bounded_by_pytorchs_own_class():
    X = TypeVar("X", bound=torch.Tensor)

    @checked
    def apply(x: X, function) -> X:
        return function(x)

    apply(torch.ones(2), torch.relu)
    with violates(r"does not match X = float32\[2\]"):
        apply(torch.ones(2), torch.sum)


def test_a_module_keeps_its_sizes_and_its_signature():
    scale = pickle.loads(pickle.dumps(Scale(3)))
    assert scale(torch.ones(2, 3)).shape == (2, 3) and list(scale.state_dict()) == ["gain"]
    assert list(inspect.signature(scale.forward).parameters) == ["x"]
    with violates("D = 3"):
        scale(torch.ones(2, 1))


def compiled(function, **options):
    return torch.compile(function, backend="eager", **options)


@pytest.mark.parametrize("warm", [False, True])
def test_compile_has_no_graph_break(warm):
    torch.compiler.reset()

    def define():
        @checked
        def rows(x: FloatTensor2D[B, D]):
            yield from x

        @checked
        @torch.no_grad()
        def double(x: FloatTensor2D[B, D], size: Dim[D]) -> FloatTensor2D[B, D]:
            return 2 * x

        return checked(lambda x: project(double(scale(x), x.shape[1]), x.T) + sum(rows(x)).sum())

    scale, x = Scale(3), torch.ones(2, 3)
    function = define()
    if warm:
        function(x)
    assert compiled(function, fullgraph=True)(x).tolist() == [[12, 12], [12, 12]]
    assert compiled(scale, fullgraph=True, dynamic=True)(torch.ones(5, 3)).shape == (5, 3)


def test_checked_functions_do_not_share_the_limit_on_compilations():
    for number in range(10):
        names = {"Vector": FloatTensor1D[D]}
        exec(f"def add(x: Vector) -> Vector: return x + {number}", names)
        assert compiled(checked(names["add"]), fullgraph=True)(torch.zeros(1)).item() == number


def test_above_compile_the_call_is_checked():
    @checked
    @compiled
    def double(x: FloatTensor1D[D]) -> FloatTensor1D[D]:
        return 2 * x

    assert double(torch.ones(1)).item() == 2
    with violates():
        double(torch.ones(1, 1))


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_isinstance_is_right_under_compile():
    def classify(x):
        return x + isinstance(x, FloatTensor2D) + 2 * isinstance(x, FloatTensor2D[B, B])

    assert [compiled(classify)(torch.zeros(shape)).max() for shape in [(2,), (2, 3), (2, 2)]] == [0, 1, 3]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "trace",
    [
        lambda model, x: torch.export.export(
            model, (x,), dynamic_shapes=[{0: torch.export.Dim("b")}]
        ).module(),
        lambda model, x: torch.jit.trace(model, x),
        lambda model, x: torch.fx.symbolic_trace(model),
        lambda model, x: torch.vmap(model),
    ],
)
def test_pytorchs_tracers(trace):
    assert trace(Scale(3), torch.ones(2, 3))(torch.ones(4, 3)).shape == (4, 3)


def test_the_other_librarys_tensor_is_named():
    ours, theirs = tt.ones(2, 2), torch.ones(2, 2)
    for call in (
        lambda: tt.relu(theirs),
        lambda: tt.cat([ours, theirs]),
        lambda: tt.nn.Linear(2, 2)(theirs),
        lambda: tt.nn.Parameter(theirs),
        lambda: ours.copy_(theirs),
        *(lambda f=f: f(ours, theirs) for f in (operator.add, operator.eq, operator.iadd)),
        *(lambda f=f: f(theirs, ours) for f in (operator.matmul, operator.eq)),
    ):
        with pytest.raises(TypeError, match=r"PyTorch's Tensor \(convert it with tt.as_tensor\)"):
            call()
    for call in (lambda: torch.nn.Linear(2, 2)(ours), lambda: torch.cat([theirs, ours])):
        with pytest.raises(
            TypeError, match=r"given typedtensor's tensor; convert it with torch\.from_dlpack"
        ):
            call()
    with violates("it is typedtensor's tensor"):
        project(ours, theirs)
    with violates("it is PyTorch's tensor"):
        tt.check(theirs, tt.FloatTensor2D[B, B])
    assert torch.equal(torch.from_dlpack(tt.as_tensor(theirs)), torch.as_tensor(ours))


def test_without_pytorch_the_import_says_what_to_install():
    program = "import sys; sys.modules['torch'] = None; import typedtensor.torch"
    assert (
        "pip install torch"
        in subprocess.run([sys.executable, "-c", program], capture_output=True).stderr.decode()
    )
