"""What scripts say on their way in, and the old or private spellings that they use."""

import copy
import json
import pickle
from collections import OrderedDict, defaultdict, namedtuple

import pytest
import threadpoolctl

import typedtensor as tt
from tests.optional import require
from tests.oracle import assert_same, ours, torch
from typedtensor import nn
from typedtensor.nn.attention.flex_attention import and_masks, create_block_mask, flex_attention

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
without_gpu = pytest.mark.skipif(tt.cuda.is_available(), reason="PyTorch's answers are those for no GPU")


@without_gpu
@pytest.mark.parametrize(
    "question",
    """backends.mps.is_available() backends.mps.is_built() backends.cudnn.is_available()
    backends.cudnn.version() backends.cudnn.enabled backends.cudnn.benchmark backends.cudnn.deterministic
    backends.cudnn.allow_tf32 backends.cuda.matmul.allow_tf32 backends.cuda.is_built()
    backends.cuda.flash_sdp_enabled() accelerator.is_available() accelerator.current_accelerator()
    accelerator.device_count() version.cuda version.hip cuda.is_bf16_supported() cuda.is_initialized()
    cuda.max_memory_allocated() cuda.get_rng_state_all() cuda.amp.GradScaler().is_enabled()
    amp.GradScaler().state_dict() xpu.is_available() mps.is_available() cpu.device_count() device('mps').type
    get_device_module().current_device() jit.is_scripting() jit.is_tracing() compiler.is_compiling()
    onnx.is_in_onnx_export() are_deterministic_algorithms_enabled() get_float32_matmul_precision()
    is_autocast_cpu_enabled() typename(1.0) amp.is_autocast_available('cpu')""".split(),  # noqa: SIM905
)
def test_questions_about_the_machine(question):
    assert eval(f"library.{question}", {"library": tt}) == eval(f"library.{question}", {"library": torch})


def test_switches_are_put_back():
    attention = nn.attention
    with attention.sdpa_kernel([attention.SDPBackend.MATH]), tt.backends.cudnn.flags(enabled=False):
        assert tt.backends.cuda.math_sdp_enabled() and not tt.backends.cuda.flash_sdp_enabled()
        assert not tt.backends.cudnn.enabled
    assert tt.backends.cuda.flash_sdp_enabled() and tt.backends.cudnn.enabled
    with tt.cuda.amp.autocast():
        assert tt.is_autocast_enabled("cuda") and (tt.ones(1, 1) @ tt.ones(1, 1)).dtype is tt.float32


def test_the_number_of_threads_reaches_blas():
    before = tt.get_num_threads()
    try:
        tt.set_num_threads(3)
        assert {
            each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"
        } == {3}
        assert tt.get_num_threads() == 3
    finally:
        tt.set_num_threads(before)


def test_a_compiled_module_stands_for_its_original():
    def run(library):
        model = library.nn.Linear(2, 3)
        compiled = library.compile(model, backend="eager").eval()
        compiled.note = "set"
        same = compiled._orig_mod is model and compiled.weight is model.weight
        return list(compiled.state_dict()), compiled.in_features, model.note, model.training, same

    assert run(tt) == (["_orig_mod.weight", "_orig_mod.bias"], 2, "set", False, True)
    compiled, x = tt.compile(nn.Linear(2, 3)), tt.randn(2)
    for twin in (copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled))):
        assert twin(x).equal(compiled._orig_mod(x)) and twin.weight is not compiled.weight
    assert tt.compile(fullgraph=True)(abs) is abs


def test_scripted_code_runs_eagerly_and_is_not_saved():
    class Doubling(tt.jit.ScriptModule):
        @tt.jit.script_method
        def forward(self, x):
            return tt.jit.annotate(tt.Tensor, x) * 2

    for module in (Doubling(), tt.jit.trace(nn.Sequential(Doubling()), tt.ones(1))):
        assert tt.jit.script(module)(tt.ones(1)).item() == 2
        with pytest.raises(tt.UnsupportedError, match="state_dict"):
            module.save("model.pt")
    assert tt.jit.ignore(abs) is tt.jit.ignore(drop=True)(abs) is tt.jit.script(abs) is abs
    with pytest.raises(tt.UnsupportedError, match="eagerly"):
        tt.fx.GraphModule(module, None)


@pytest.mark.parametrize(
    "call",
    [
        "a.add_(2, b)",
        "a.sub(0.5, b)",
        "library.add(a, 3, b, out=c)",
        "a.addcmul_(0.1, b, c)",
        "library.addcdiv(a, -2, b, c)",
        "a.addmm_(1, -2, b, c)",
        "a.addmm(3, b, c)",
        "library.addmm(2, a, 3, b, c)",
        "a[0].addmv(2, 3, b, c[0])",
        "library.spmm(library.sparse.DoubleTensor(a.nonzero().T, b.flatten(), (2, 2)), c)",
        "library.batch_norm(a, b[0], b[1], None, None, True, 0.1, 1e-5, False)",
        "library.autograd.Variable(a.requires_grad_() * 2, requires_grad=True).is_leaf",
        "isinstance(a, library.autograd.Variable), isinstance(a, library.cuda.DoubleTensor)",
        "library.nn.grad.conv1d_input((2, 1, 3), a[:, None], library.stack([b, c]), 1, padding=0)",
        "library.nn.grad.conv1d_weight(a.view(1, 1, 4), (2, 1, 2), b[None], 2)",
        "library.ByteTensor(library.ByteStorage.from_buffer(b'ab'))",
        "library.nn._reduction.get_enum(library.nn._reduction.legacy_get_string(False, None))",
        "[*library.utils._foreach_utils._group_tensors_by_device_and_dtype([[a, b, c], []], True).values()]",
        "library.utils.swap_tensors(a, c := c[0].float()) or (a, c)",
    ],
)
def test_old_spellings(call):
    tensors = {name: torch.randn(2, 2, dtype=torch.float64) for name in "abc"}
    assert_same(eval(call, {"library": tt, **ours(tensors)}), eval(call, {"library": torch, **tensors}))


def test_a_third_tensor_is_no_factor():
    with pytest.raises(TypeError, match="too many tensors"):
        tt.add(*tt.ones(3, 2))


def test_trees():
    point = namedtuple("point", "x y")
    tree = {"b": [1, (2, None)], "a": OrderedDict(p=point(3, "s")), "c": defaultdict(list, k=[4]), "d": ()}

    def run(trees):
        leaves, spec = trees.tree_flatten(tree)
        with pytest.raises(ValueError):
            trees.tree_map(max, [1, 2], [1])
        return (
            leaves,
            repr(trees.tree_unflatten(range(spec.num_leaves), spec)),
            repr(trees.tree_map_only(int, lambda each: -each, tree)),
            trees.tree_map(lambda *both: both, {"x": 1, "y": 2}, {"y": [3], "x": 4}),
            trees.tree_leaves(tree, lambda each: isinstance(each, tuple)),
            spec == trees.tree_structure(trees.tree_map(str, tree)),
        )

    assert run(tt.utils._pytree) == run(torch.utils._pytree)


@pytest.mark.parametrize("cast_inputs", [None, "float32"])
def test_custom_functions_under_autocast(cast_inputs):
    def run(library):
        seen = []

        class Square(library.autograd.Function):
            @staticmethod
            @library.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs and library.float32)
            def forward(ctx, x):
                seen.append((x.element_size(), library.is_autocast_enabled("cpu")))
                return x @ x

            @staticmethod
            @library.amp.custom_bwd(device_type="cpu")
            def backward(ctx, grad):
                seen.append((grad.element_size(), library.is_autocast_enabled("cpu")))
                return grad

        with library.autocast("cpu"):
            result = Square.apply(library.ones(2, 2, dtype=library.bfloat16, requires_grad=True))
        result.sum().backward()
        return seen

    assert run(tt) == run(torch)


def test_subclasses_of_half_private_classes():
    def run(library, convert):
        modules = library.nn.modules

        class Norm(modules.batchnorm._BatchNorm):
            def _check_input_dim(self, input):
                pass

        class Conv(modules.conv._ConvNd):
            def forward(self, x):
                return library.conv2d(x, self.weight, self.bias, self.stride, self.padding)

        class Cell(library.nn.RNNCellBase):
            def forward(self, x):
                return x @ self.weight_ih.T + self.bias_hh

        class Block(library.nn.TransformerEncoderLayer):
            def _ff_block(self, x):
                return super()._ff_block(x) + self._sa_block(x, None, None)

        pairs = map(modules.utils._pair, (3, 1, 1, 1))
        conv = Conv(2, 4, *pairs, False, (0, 0), 1, True, "zeros")
        model = library.nn.Sequential(
            conv, Norm(4), library.nn.Flatten(2), Cell(9, 2, True, 3), Block(6, 2, 5, 0)
        )
        model.load_state_dict(convert(state.setdefault("first", model.double().state_dict())))
        return model(convert(x))

    state, x = {}, torch.randn(5, 2, 3, 3).double()
    expected = run(torch, lambda each: each)
    assert_same(run(tt, ours), expected)


def test_an_optimizer_in_the_old_style():
    from typedtensor.optim.optimizer import Optimizer, required

    class Plain(Optimizer):
        def __init__(self, params, lr=required):
            super().__init__(params, {"lr": lr})

        def __setstate__(self, state):
            super().__setstate__(state)
            self.param_groups[0].setdefault("added", True)

    with pytest.raises(ValueError, match="needs a value for lr"):
        Plain([tt.ones(1)])
    optimizer = Plain([{"params": [tt.ones(1)], "lr": 1}])
    optimizer.load_state_dict(optimizer.state_dict())
    assert (
        optimizer.param_groups[0]["added"] and copy.deepcopy(optimizer).state_dict() == optimizer.state_dict()
    )


def test_hooks_can_be_seen_and_cleared_through_their_dicts():
    layer = nn.Identity()
    handle = layer.register_forward_hook(hook := lambda module, args, result: result + 1)
    assert dict(layer._forward_hooks) == {handle.id: hook} and layer(1) == 2
    layer._forward_hooks = OrderedDict()
    assert layer(1) == 1


def test_a_profile_counts_operators_within_labels(tmp_path):
    x, cycles = tt.ones(8, 8), []
    plan = tt.profiler.schedule(wait=1, warmup=1, active=2, repeat=2)
    with tt.profiler.profile(
        schedule=plan, record_shapes=True, on_trace_ready=lambda each: cycles.append(each.events())
    ) as profile:
        for _ in range(10):
            with tt.profiler.record_function("block"):
                (x @ x).relu() @ x[0]
            profile.step()
    rows = {each.key: each for each in profile.key_averages()}
    assert len(cycles) == 2 and (rows["block"].count, rows["relu"].count, rows["matmul"].count) == (2, 2, 4)
    assert sum(each.self_cpu_time_total for each in rows.values()) == pytest.approx(
        rows["block"].cpu_time_total
    )
    assert "[[8, 8], [8]]" in profile.key_averages(True).table("cpu_time_total")
    profile.export_chrome_trace(tmp_path / "trace.json")
    assert len(json.loads((tmp_path / "trace.json").read_text())["traceEvents"]) == len(cycles[1])


def test_tensorboard_takes_tensors(tmp_path):
    require("tensorboardX", "to write logs")
    with tt.utils.tensorboard.SummaryWriter(log_dir=tmp_path) as writer:
        writer.add_scalar("the loss", tt.ones((), requires_grad=True) * 2, 1)
        writer.add_histogram("the weights", nn.Linear(3, 3).bfloat16().weight, 1)
        writer.add_image("the sample", img_tensor=tt.rand(3, 4, 4))
    (log,) = tmp_path.iterdir()
    assert all(name in log.read_bytes() for name in (b"loss", b"weights", b"sample", b"PNG"))


def test_flex_attention():
    tensors = [torch.randn(2, heads, length, 16).double() for heads, length in ((4, 5), (2, 7), (2, 7))]
    documents, slopes = torch.randint(2, (2, 7)), torch.randn(4).double()

    owners, tilts = ours(documents), ours(slopes)
    allowed = and_masks(lambda b, h, q, k: q > k, lambda b, h, q, k: owners[b, q] == owners[b, k])
    found = flex_attention(
        *ours(tensors),
        lambda score, b, h, q, k: score.tanh() + tilts[h] * (q - k),
        create_block_mask(allowed, 2, None, 5, 7),
        enable_gqa=True,
    )
    # PyTorch's own goes through its compiler, which takes many seconds to start.
    query, key, value = (each.repeat_interleave(4 // each.shape[1], 1) for each in tensors)
    distance = torch.arange(5)[:, None] - torch.arange(7)
    scores = (query @ key.mT / 4).tanh() + slopes[:, None, None] * distance
    hidden = (distance <= 0) | (documents[:, None, :5, None] != documents[:, None, None])
    assert_same(found, scores.masked_fill(hidden, -torch.inf).softmax(-1).nan_to_num() @ value)


def test_futures():
    def run(futures):
        first, second = futures.Future(), futures.Future()
        total = futures.collect_all([first, second]).then(lambda done: sum(futures.wait_all(done.value())))
        second.set_result(2)
        was_done = total.done()
        first.set_result(1)
        return was_done, total.wait()

    assert run(tt.futures) == run(torch.futures) == (False, 3)


@pytest.mark.parametrize("inplace", [False, True])
def test_the_old_backward_hook_as_saliency_methods_use_it(inplace):
    state, x = torch.nn.Linear(3, 4).state_dict(), torch.randn(5, 3)

    def run(library, convert):
        model, seen = library.nn.Sequential(library.nn.Linear(3, 4), library.nn.ReLU(inplace)), []
        model[0].load_state_dict(convert(state))
        model[0].register_backward_hook(lambda module, inputs, outputs: seen.append(outputs[0].clone()))
        model[1].register_backward_hook(lambda module, inputs, outputs: (inputs[0].clamp(min=0),))
        (model(image := convert(x).clone().requires_grad_()) - 0.5).square().sum().backward()
        return seen, image.grad

    assert_same(run(tt, ours), run(torch, lambda each: each))
