"""The report, the error, the arguments, and what `verify` leaves behind."""

import contextlib
import pickle
import random
import re
import sys
import threading
from typing import Generic, Literal

import numpy as np
import pytest

import typedtensor as tt

from ..checks.common import B, D, H, T


def test_the_table_is_in_the_users_names(lib):
    def run(self, x):
        wide = self.up(x)
        return self.pool(self.down(wide).mT), self.flatten(wide), self.pad(x)

    nn = lib.nn
    layers = {"up": nn.Linear(6, 24), "down": nn.Linear(24, 6, bias=False), "pool": nn.MaxPool1d(2)}
    model = lib.Model(run, **layers, flatten=nn.Flatten(0, 1), pad=nn.ZeroPad2d((0, 0, 1, 0)))
    report = lib.verify(model, kwargs={"x": lib.hints.FloatTensor3D[B, T, D]}, batch=B, sizes={T: 10})
    assert [re.split(" {2,}", line) for line in str(report).splitlines()[:8]] == [
        ["Model(x: float32[B, T, D]) with B = 3, T = 10, D = 6"],
        [""],
        ["module", "class", "result", "parameters"],
        ["up", "Linear", "float32[B, T, 4 * D]", "168"],
        ["down", "Linear", "float32[B, T, D]", "144"],
        ["pool", "MaxPool1d", "float32[B, D, T // 2]", "0"],
        ["flatten", "Flatten", "float32[B * T, 4 * D]", "0"],
        ["pad", "ZeroPad2d", "float32[B, T + 1, D]", "0"],
    ]
    assert report.rows[-1].parameters == 312 and set(report.skipped) == {"causal", "dtypes"}


def test_html_escapes_the_users_text(lib):
    model = lib.nn.Sequential()
    model.add_module("<script>", type("<b>", (lib.nn.Linear,), {})(8, 2))
    page = lib.verify(model, lib.rows)._repr_html_()
    assert "&lt;script&gt;" in page and "&lt;b&gt;" in page and "<script>" not in page and "<b>" not in page


def test_what_cannot_be_checked_is_said(lib):
    def run(self, x):
        return self.out(x).sum() * x.max().item()

    report = lib.verify(lib.Model(run, out=lib.nn.Linear(8, 2)), lib.rows, batch=B, skip=["gradients"])
    assert "skipped device: the model needs values at Model, " in str(report)
    assert (report.skipped["batch"], report.skipped["gradients"]) == ("no result has the axis B", "as asked")


def test_all_findings_come_in_one_error(lib):
    def run(self, x):
        return lib.F.dropout(self.layers[0](x + lib.api.ones(8))).softmax(0)

    model = lib.Model(run, layers=[lib.nn.Linear(8, 8)], spare=lib.nn.Linear(1, 1))
    with pytest.raises(AssertionError, match="5 faults in Model") as caught:
        lib.verify(model, lib.rows, batch=B)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, lib.hints.VerificationError) and error.report.passed == ("sizes",)
    assert [each.check for each in error.findings] == [
        "device",
        "batch",
        "gradients",
        "registration",
        "evaluation",
    ]


def test_a_result_is_held_to_its_annotation(lib):
    matrix = lib.hints.FloatTensor2D

    class Layer(lib.nn.Module, Generic[D]):
        def forward(self, x: matrix[B, D], y: matrix[H, D]) -> matrix[B, H]:
            return y @ x.T

    with pytest.raises(tt.VerificationError, match=r"only because B equals H.*return value must be"):
        lib.verify(Layer())


def test_given_sizes_are_used(lib):
    seen = []
    lib.verify(lambda x: seen.append(x.shape[1]), lib.steps, sizes={T: np.int64(40)})
    assert max(seen) == seen[0] == 40


@pytest.mark.parametrize("ending", [None, tt.VerificationError, KeyboardInterrupt])
def test_everything_is_left_as_it_was(lib, ending):
    api, nn, calls = lib.api, lib.nn, []

    def run(self, tokens):
        x = self.norm(self.embed(tokens).mT)
        self.history.append(x)
        self.count += 1
        self.latest = api.rand(1, generator=self.generator) + api.rand(1) + random.random() + np.random.rand()
        self.gain.data.mul_(1.0 if not self.training else 0.5)
        calls.append(None)
        if ending is KeyboardInterrupt and self.training:
            raise KeyboardInterrupt
        return (x * self.gain * outside).softmax(0 if ending else 1)

    outside = api.ones((), requires_grad=True)
    model = lib.Model(run, embed=nn.Embedding(9, 4, max_norm=0.1), norm=nn.BatchNorm1d(4), drop=nn.Dropout())
    vars(model).update(history=[], count=0, generator=api.Generator(), lock=threading.Lock())
    model.gain = nn.Parameter(api.ones(()))
    model.gain.grad = grad = api.full((), 5.0)
    model.drop.eval()
    pending = model.norm.weight.square().sum()

    def snapshot():
        tensors = [*model.parameters(), *model.buffers()]
        states = (api.get_rng_state(), model.generator.get_state(), *tensors, grad)
        return (
            [each.tolist() for each in states],
            [(id(each), id(each.grad)) for each in (*tensors, outside)],
            [(each.training, list(vars(each))) for each in model.modules()],
            (model.count, len(model.history), random.getstate(), np.random.get_state()[1].tolist()),
            (sys.gettrace(), api.is_grad_enabled()),
        )

    with api.no_grad():
        before = snapshot()
        with pytest.raises(ending) if ending else contextlib.nullcontext():
            lib.verify(model, lib.tokens, batch=B, dtypes=[api.float64], skip="registration")
        assert calls and snapshot() == before
    pending.backward()


def test_real_inputs_and_lazy_layers_are_left_alone(lib):
    model, x = lib.nn.Sequential(lib.nn.ReLU(inplace=True), lib.nn.LazyLinear(2)), -lib.api.ones(2, 8)
    x[:, 0] = 1
    lib.verify(model, x)
    assert x.min() == -1 and isinstance(model[1], lib.nn.LazyLinear)
    assert model(lib.api.ones(1, 3)).shape == (1, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lib, model: lib.verify(type(model), lib.rows), "not a class"),
        (lambda lib, model: lib.verify(model), "input .*; give a value for it"),
        (lambda lib, model: lib.verify(lib.Model(None)), "no annotations"),
        (lambda lib, model: lib.verify(model, lib.hints.FloatTensor), "give a value for it"),
        (lambda lib, model: lib.verify(model, lib.rows, batch=T), "T, which is no axis of an input"),
        (lambda lib, model: lib.verify(model, lib.rows, batch="B"), "takes size variables"),
        (lambda lib, model: lib.verify(model, lib.rows, causal=2), "which the first input does not have"),
        (lambda lib, model: lib.verify(model, lib.rows, batch=B, causal=0), "are both B"),
        (lambda lib, model: lib.verify(model, lib.rows, sizes={T: 2}), "T, which no input has"),
        (lambda lib, model: lib.verify(model, lib.rows, sizes={B: -1}), "not a size"),
        (lambda lib, model: lib.verify(model, lib.rows, dtypes=[lib.api.int8]), "floating dtypes"),
        (lambda lib, model: lib.verify(model, lib.rows, skip=["gradient"]), "not 'gradient'"),
        (lambda lib, model: lib.verify(model.to("meta"), lib.rows), "meta device"),
    ],
)
def test_bad_arguments_are_refused(lib, call, message):
    with pytest.raises((tt.ArgumentError, tt.ArgumentTypeError), match=f"verify: .*{message}"):
        call(lib, lib.nn.Linear(8, 2))


@pytest.mark.parametrize("lib", ["torch"], indirect=True)
@pytest.mark.filterwarnings("ignore")
def test_the_two_libraries_are_not_mixed_and_compiled_models_run(lib):
    theirs, ours, rows = lib.nn.Linear(8, 2), tt.nn.Linear(8, 2), tt.FloatTensor2D[B, Literal[8]]
    for call, message in [
        (lambda: tt.verify(theirs, rows), "use typedtensor.torch.verify"),
        (lambda: lib.verify(ours, lib.rows), "use typedtensor.verify"),
        (lambda: lib.verify(theirs, rows), "annotated for the tensors of typedtensor,"),
        (lambda: lib.verify(lib.api.jit.script(theirs), lib.rows), "scripted"),
    ]:
        with pytest.raises(tt.ArgumentTypeError, match=message):
            call()
    assert "batch" in lib.verify(lib.api.compile(theirs, backend="eager"), lib.rows, batch=B).passed
