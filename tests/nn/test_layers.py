import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.nn.utils import rnn


@pytest.mark.parametrize(
    "error, action",
    [
        (tt.ShapeError, lambda: nn.Linear(-1, 2)),
        (tt.ShapeError, lambda: nn.MultiheadAttention(8, 3)),
        (tt.ShapeError, lambda: nn.MultiheadAttention(8, 0)),
        (tt.ShapeError, lambda: nn.Conv2d(4, 3, 1, groups=2)),
        (tt.ShapeError, lambda: nn.GroupNorm(3, 4)),
        (tt.ShapeError, lambda: nn.Embedding(3, 2, padding_idx=3)),
        (tt.ShapeError, lambda: nn.Embedding.from_pretrained(tt.ones(3))),
        (tt.ShapeError, lambda: nn.LSTM(2, 3, proj_size=3)),
        (tt.ShapeError, lambda: nn.GRU(2, 3)(tt.ones(4, 5, 2), tt.ones(1, 4, 3))),
        (tt.ShapeError, lambda: nn.ConvTranspose1d(1, 1, 3, 2)(tt.ones(1, 4), [11])),
        (tt.ShapeError, lambda: nn.BatchNorm2d(3)(tt.ones(2, 3, 4))),
        (tt.ShapeError, lambda: rnn.pack_padded_sequence(tt.ones(3, 2), [4, 1])),
        (tt.ShapeError, lambda: rnn.pack_padded_sequence(tt.ones(3, 2), [3, 0])),
        (tt.ShapeError, lambda: rnn.pad_packed_sequence(rnn.pack_sequence([tt.ones(3)]), total_length=2)),
        (tt.ShapeError, lambda: nn.init.xavier_uniform_(tt.ones(3))),
        (tt.DTypeError, lambda: nn.Linear(2, 2, dtype="int64")),
        (tt.ArgumentError, lambda: nn.Conv2d(1, 1, 3, 2, "same")),
        (tt.ArgumentError, lambda: nn.Conv2d(1, 1, (3, 3, 3))),
        (tt.ArgumentError, lambda: nn.ConvTranspose2d(1, 1, 3, padding_mode="reflect")),
        (tt.ArgumentError, lambda: nn.Dropout(1.5)),
        (tt.ArgumentError, lambda: nn.MSELoss(reduction="batchmean")),
        (tt.ArgumentError, lambda: nn.RNN(2, 2, nonlinearity="gelu")),
        (tt.ArgumentError, lambda: rnn.pack_padded_sequence(tt.ones(3, 2), [1, 3])),
        (tt.ArgumentTypeError, lambda: nn.LSTM(2, 3)(tt.ones(4, 2), tt.ones(1, 3))),
        (tt.ArgumentTypeError, lambda: nn.GRU(2, 3)([1.0, 2.0])),
        (tt.ArgumentTypeError, lambda: nn.Linear(2.0, 3)),
        (tt.ArgumentTypeError, lambda: nn.Conv2d(2, 3, 1.5)),
        (tt.ArgumentTypeError, lambda: nn.ZeroPad2d(1.5)),
    ],
)
def test_bad_arguments_are_refused(error, action):
    with pytest.raises(error):
        action()


def test_a_refused_batch_is_not_counted():
    norm = nn.BatchNorm1d(3)
    with pytest.raises(tt.ShapeError):
        norm(tt.ones(2, 4))
    assert norm.num_batches_tracked.item() == 0


@pytest.mark.parametrize(
    "layer", [nn.Dropout(0.25), nn.Dropout1d(0.25), nn.AlphaDropout(0.25), nn.FeatureAlphaDropout(0.25)]
)
def test_dropout_acts_only_in_training(layer):
    x = tt.ones(100, 50, 2)
    result = layer(x)
    assert (result == result.min()).float().mean().item() == pytest.approx(0.25, abs=0.03)
    assert layer.eval()(x).equal(x)


@pytest.mark.parametrize("make", [nn.ReLU, nn.ELU, nn.LeakyReLU, nn.Hardtanh, nn.RReLU, nn.Dropout])
def test_inplace_layers_write_to_their_input(make):
    x = tt.full((20,), -2.0)
    assert make(inplace=True)(x) is x and (x != -2).all()


@pytest.mark.parametrize("cls", [nn.Embedding, nn.EmbeddingBag])
def test_pretrained_embeddings_share_memory_and_freeze(cls):
    table = tt.ones(3, 2)
    layer = cls.from_pretrained(table, padding_idx=0)
    assert layer.weight.data_ptr() == table.data_ptr() and table.all() and not layer.weight.requires_grad
    assert cls.from_pretrained(table, freeze=False).weight.requires_grad


def test_numpy_integers_are_sizes():
    size = tt.tensor([4]).numpy()[0]
    chain = nn.Sequential(
        nn.Conv1d(size, size, size, size), nn.ZeroPad1d(size), nn.Flatten(), nn.LayerNorm(9 * size)
    )
    assert chain(tt.ones(2, 4, 4)).shape == (2, 36)


@pytest.mark.parametrize("shape", [(6, 3), (3, 6), (4, 2, 2)])
def test_orthogonal_matrices(shape):
    matrix = nn.init.orthogonal_(tt.empty(shape), 2).flatten(1)
    tt.testing.assert_close(tt.linalg.svdvals(matrix), tt.full((min(matrix.shape),), 2.0))


def test_a_truncated_normal_reaches_far_into_either_tail():
    for sign in (1, -1):
        draws = sign * nn.init.trunc_normal_(tt.empty(2000), 0, 1, *sorted((10 * sign, 12 * sign)))
        assert draws.min() >= 10 and draws.mean().item() == pytest.approx(10.098, abs=0.01)


def test_clipping_can_refuse_a_gradient_that_is_not_finite():
    parameter = nn.Parameter(tt.ones(2))
    assert nn.utils.clip_grad_norm_(parameter, 1.0).item() == 0
    parameter.grad = tt.tensor([1.0, tt.inf])
    with pytest.raises(RuntimeError, match="inf"):
        nn.utils.clip_grad_norm_(parameter, 1.0, error_if_nonfinite=True)
    assert parameter.grad[0] == 1


def test_the_causal_mask():
    assert nn.Transformer.generate_square_subsequent_mask(2).tolist() == [[0, -tt.inf], [0, 0]]
