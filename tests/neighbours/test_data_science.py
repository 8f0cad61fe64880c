"""matplotlib, pandas and scikit-learn take tensors where they take arrays."""

import io

import numpy as np
import pytest

import typedtensor as tt

from ..optional import require


def test_matplotlib():
    figure = require("matplotlib.figure", "to plot tensors").Figure(figsize=(1, 1))
    axes, x = figure.subplots(), tt.linspace(0, 1, 6)
    (line,) = axes.plot(x, x.square())
    assert line.get_xydata().tolist() == tt.stack([x, x.square()], 1).tolist()
    assert axes.imshow(x.view(2, 3)).get_array().tolist() == x.view(2, 3).tolist()
    assert axes.hist(x, bins=2)[0].tolist() == [3, 3]
    assert len(axes.scatter(x, x, c=x).get_offsets()) == len(axes.bar(tt.arange(6), x)) == 6
    assert axes.plot([x[1], x[2]])[0].get_xydata()[:, 1].tolist() == x[1:3].tolist()
    figure.savefig(io.BytesIO(), format="png")


def test_pandas():
    pandas = require("pandas", "to tabulate tensors")
    x = tt.arange(6.0).view(3, 2)
    for frame in (pandas.DataFrame(x, columns=["a", "b"]), pandas.DataFrame({"a": x[:, 0], "b": x[:, 1]})):
        assert frame.dtypes.tolist() == [np.float32] * 2
        assert frame.sum().tolist() == [6, 9]
    frame["c"] = tt.tensor([True, False, True])
    assert frame[frame["c"]]["b"].tolist() == [1, 5]
    assert pandas.Series(tt.arange(3)).dtype == np.int64
    assert tt.tensor(frame[["a", "b"]]).tolist() == x.tolist()
    assert tt.tensor(frame["a"]).tolist() == [0, 2, 4]


def test_scikit_learn():
    linear, metrics, selection = (
        require(f"sklearn.{name}", "to fit tensors")
        for name in ("linear_model", "metrics", "model_selection")
    )
    x = tt.randn(60, 2, generator=tt.Generator())
    labels = (x[:, 0] > x[:, 1]).long()
    seen, held_out, seen_labels, answers = selection.train_test_split(x, labels, random_state=0)
    assert isinstance(seen, tt.FloatTensor2D)
    predicted = linear.LogisticRegression().fit(seen, seen_labels).predict(held_out)
    assert metrics.accuracy_score(answers, tt.from_numpy(predicted)) > 0.9
    fitted = linear.LinearRegression().fit(x, x @ tt.tensor([2.0, -1.0]))
    assert fitted.coef_.tolist() == pytest.approx([2, -1], abs=1e-4)
