"""The optimisers that are not elementwise, and averaged models."""

import copy
import inspect
import io
import pickle

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

from .test_against_pytorch import optimizer_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = [name for name in torch.optim.__all__ if inspect.isclass(getattr(torch.optim, name))]


@pytest.mark.parametrize("name", NAMES)
def test_every_optimizer_has_the_same_arguments(name):
    def arguments(library):
        listed = enumerate(inspect.signature(getattr(library.optim, name)).parameters.values())
        return {each.name: (each.kind is each.KEYWORD_ONLY or place, each.default) for place, each in listed}

    assert arguments(tt) == arguments(torch)


def run_both(name, options, tensors, gradient=torch.randn_like, convert=ours):
    copies = ours(tensors)
    mine, theirs = getattr(tt.optim, name)(copies, **options), getattr(torch.optim, name)(tensors, **options)
    for step in range(5):
        for first, second in zip(copies, tensors):
            second.grad = gradient(second)
            first.grad = convert(second.grad)
        mine.step()
        theirs.step()
        yield copies, tensors
        if step == 2:
            assert mine.state_dict()["param_groups"] == theirs.state_dict()["param_groups"]
            saved, mine = mine.state_dict(), getattr(tt.optim, name)(copies)
            mine.load_state_dict(saved)
    for found, wanted in zip(mine.state.values(), theirs.state.values(), strict=True):
        assert list(found) == list(wanted)


@pytest.mark.parametrize(
    "options",
    [{}, {"lr": 0.7, "beta2_decay": -0.5, "eps": (0.3, 2), "d": 1.2, "weight_decay": 0.1, "maximize": True}],
)
def test_adafactor(options):
    tensors = [torch.randn(shape, dtype=torch.float64) for shape in [(3, 4), (), (5,), (2, 3, 4)]]
    for found, wanted in run_both("Adafactor", options, tensors):
        assert_same(found, wanted)


@pytest.mark.parametrize(
    "options", [{"lr": 0.1}, {"lr": 0.1, "nesterov": False, "ns_steps": 3, "adjust_lr_fn": "match_rms_adamw"}]
)
def test_muon(options):
    torch.manual_seed(0)
    for found, wanted in run_both("Muon", options, [torch.randn(4, 7), torch.randn(6, 3)]):
        assert_same(found, wanted)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SparseAdam", {"lr": 0.1}),
        ("SparseAdam", {"betas": (0.3, 0.5), "eps": 0.1, "maximize": True}),
        ("SGD", {"lr": 0.1, "momentum": 0.5}),
        ("Adagrad", {"lr_decay": 0.1}),
    ],
)
def test_sparse_gradients(name, options):
    def gradient(weight):
        return torch.sparse_coo_tensor(torch.randint(6, (1, 4)), torch.randn(4, 3).double(), weight.shape)

    def convert(grad):
        return tt.sparse_coo_tensor(ours(grad._indices()), ours(grad._values()), grad.shape)

    for found, wanted in run_both(name, options, [torch.randn(6, 3).double()], gradient, convert):
        assert_same(found, wanted)


def test_the_wrong_kind_of_gradient_is_refused():
    weight = tt.ones(2, requires_grad=True)
    for name, grad in (("SparseAdam", tt.ones(2)), ("Adam", tt.ones(2).to_sparse())):
        weight.grad = grad
        with pytest.raises(tt.UnsupportedError, match=f"{name} takes no"):
            getattr(tt.optim, name)([weight]).step()


def rosenbrock(x, z, unused):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum() + (z - 1j).abs().square().sum()


def bumpy(x, z, unused):
    return (x.sin() * 5 + x.square() / 50 + (x - x.roll(1)).cos()).sum() + z.abs().square().sum() / 1000


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("function", [rosenbrock, bumpy])
@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.05, "max_iter": 4, "history_size": 3},
        {"max_iter": 4, "line_search_fn": "strong_wolfe"},
        {"lr": 30, "max_iter": 3, "max_eval": 30, "line_search_fn": "strong_wolfe"},
        {"lr": 1e-3, "max_iter": 3, "max_eval": 9, "line_search_fn": "strong_wolfe"},
    ],
    ids=str,
)
def test_lbfgs(options, function, seed):
    def history(library, tensors):
        optimizer, losses = library.optim.LBFGS(tensors, **options), []

        def closure():
            optimizer.zero_grad()
            loss = function(*tensors)
            loss.backward()
            losses.append(loss.item())
            return loss

        for _ in range(3):
            count = len(losses)
            assert optimizer.step(closure).item() == losses[count]
            file = io.BytesIO()
            library.save(optimizer.state_dict(), file)
            optimizer = library.optim.LBFGS(tensors)
            optimizer.load_state_dict(library.load(io.BytesIO(file.getvalue())))
        return losses, [optimizer.state[tensors[0]][name] for name in ("func_evals", "n_iter")]

    torch.manual_seed(seed)
    shapes = {(4,): torch.float64, (2,): torch.complex128, (1,): torch.float64}
    tensors = [torch.randn(shape, dtype=dtype, requires_grad=True) for shape, dtype in shapes.items()]
    copies = ours(tensors)
    (found, my_counts), (wanted, counts) = history(tt, copies), history(torch, tensors)
    assert found == pytest.approx(wanted, rel=1e-7) and my_counts == counts
    assert_same(copies, tensors)


@pytest.mark.parametrize("use_buffers", [False, True])
@pytest.mark.parametrize("function", [None, "swa_avg_fn", "ema_avg_fn", "ema_multi_avg_fn"])
def test_averaged_models(function, use_buffers):
    batches = list(torch.randn(4, 5, 3).double())
    start = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).state_dict()

    def run(library, convert):
        model = library.nn.Sequential(library.nn.Linear(3, 2), library.nn.BatchNorm1d(2)).double()
        model.load_state_dict(convert(start))
        utils = library.optim.swa_utils
        options = (
            {function[4:]: getattr(utils, f"get_{function}")(*[0.7] * ("ema" in function))}
            if function
            else {}
        )
        averaged = utils.AveragedModel(model, use_buffers=use_buffers, **options)
        optimizer = library.optim.SGD(model.parameters(), 0.1)
        for batch in convert(batches):
            model(batch).pow(3).mean().backward()
            optimizer.step()
            averaged.update_parameters(model)
        before = copy.deepcopy(averaged.state_dict())
        utils.update_bn([(each, None) for each in convert(batches)], averaged.eval())
        assert not averaged.training and averaged.module[1].momentum == 0.1
        return list(before), [
            *before.values(),
            *averaged.state_dict().values(),
            averaged(convert(batches[0])),
        ]

    assert_same(run(tt, ours), run(torch, lambda each: each))


def test_an_averaged_model_can_be_pickled():
    utils = tt.optim.swa_utils
    averaged = utils.AveragedModel(tt.nn.Linear(2, 2), multi_avg_fn=utils.get_ema_multi_avg_fn())
    assert pickle.loads(pickle.dumps(averaged)).module.weight.equal(averaged.module.weight)


@pytest.mark.parametrize(
    "options", [{}, {"anneal_epochs": 0}, {"anneal_epochs": 3, "anneal_strategy": "linear"}]
)
def test_the_schedule_for_averaging(options):
    def run(library):
        scheduler = library.optim.swa_utils.SWALR(optimizer_of(library), [0.05, 0.5], **options)
        return scheduler.get_last_lr() + [
            rate for _ in range(13) for rate in scheduler.step() or scheduler.get_last_lr()
        ]

    assert run(tt) == pytest.approx(run(torch), rel=1e-9)


@pytest.mark.parametrize("layer", ["Embedding", "EmbeddingBag"])
@pytest.mark.parametrize("name", ["SparseAdam", "SGD"])
def test_training_a_sparse_embedding(layer, name):
    start, batches = torch.randn(7, 3), torch.randint(7, (4, 2, 2))

    def run(library, convert):
        table = getattr(library.nn, layer).from_pretrained(
            convert(start), freeze=False, padding_idx=2, sparse=True
        )
        optimizer = getattr(library.optim, name)(table.parameters(), 0.1)
        for batch in convert(batches):
            optimizer.zero_grad(set_to_none=False)
            for rows in (batch, batch[:1]):
                table(rows).square().sum().backward()
            optimizer.step()
        assert table.weight.grad.is_sparse
        return table.weight

    assert_same(run(tt, ours), run(torch, torch.clone))
