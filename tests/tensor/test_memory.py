import copy
import multiprocessing
import pickle

import numpy as np
import pytest

import typedtensor as tt


class Labelled(tt.FloatingTensor):
    __slots__ = ("unit",)


COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    **{f"pickle{n}": lambda value, n=n: pickle.loads(pickle.dumps(value, n)) for n in (2, 4, 5)},
}
each_copier = pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)


@each_copier
def test_class_and_values_survive(copier):
    for x in (
        tt.tensor(True),
        tt.zeros(0, 3),
        tt.arange(6).view(2, 3).t(),
        tt.arange(8.0)[1::3].bfloat16(),
        tt.arange(8.0)[1::3],
        tt.ones(2).chalf().expand(2, 2),
        tt.ones(2, requires_grad=True),
        tt.arange(4)[1:].share_memory_(),
    ):
        y = copier(x)
        assert (type(y), y.shape, y.tolist(), y.requires_grad) == (
            type(x),
            x.shape,
            x.tolist(),
            x.requires_grad,
        )
        if x.numel():
            assert (y.data_ptr() == x.data_ptr()) == (copier is copy.copy)
            assert not y.detach().fill_(0).bool().any()
    assert copier(tt.ones(2, 3).t()).stride() == (1, 3)
    assert copier(tt.ones(2, device="meta")).is_meta


@each_copier
def test_subclasses_and_attributes_survive(copier):
    x = Labelled([1.0], dtype="double", requires_grad=True)
    x.unit, x.notes = "m", ["a"]
    y = copier(x)
    assert type(y) is type(x) and (y.unit, y.notes) == ("m", ["a"])
    y.sum().backward()
    assert y.grad.tolist() == [1] and x.grad is None


def test_deepcopy_keeps_sharing_gradients_and_cycles():
    x = tt.zeros(4)
    x.itself = x
    whole, part = copy.deepcopy([x, x[2:]])
    part.fill_(1)
    assert whole.tolist() == [0, 0, 1, 1] and whole.itself is whole and not x.any()
    x.requires_grad_().sum().backward()
    assert copy.deepcopy(x).grad.tolist() == [1] * 4
    with pytest.raises(tt.AutogradError):
        copy.deepcopy(x * 2)


def test_protocol_5_is_out_of_band():
    x, buffers = tt.ones(100, 100).t(), []
    stream = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(stream) < 500 and pickle.loads(stream, buffers=buffers).data_ptr() == x.data_ptr()
    assert pickle.loads(stream, buffers=[bytes(each) for each in buffers]).add_(1).sum() == 20000


def test_a_pickled_view_leaves_its_base_behind():
    assert len(pickle.dumps(tt.zeros(10000)[:2])) < 500


def _increment(argument, connection):
    argument.add_(1)
    connection.recv().add_(10)


def test_shared_memory_crosses_processes():
    x = tt.zeros(4)
    assert not x.is_shared() and x.share_memory_() is x and x[1:].is_shared() and not x.clone().is_shared()
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_increment, args=(x, far))
    process.start()
    near.send(x[1::2])
    process.join(120)
    assert x.tolist() == [1, 11, 1, 11]
    with pytest.raises(tt.ArgumentError, match="cannot grow"):
        x.resize_(5)


def test_every_tensor_on_a_storage_follows_it_into_shared_memory():
    x = tt.arange(4.0).to(tt.complex64)
    early = [x[1:], x.detach(), x.data, x.view(2, 2).T, x.conj(), tt.nn.Parameter(x), x.view(tt.float32)]
    x[2:].share_memory_().fill_(1j)
    assert all(each.is_shared() for each in (x, *early))
    assert early[0].tolist() == [1, 1j, 1j] and early[4].tolist() == [0, 1, -1j, -1j]
    early[3][0, 0] = 7
    assert x[0] == early[5][0] == 7 and early[0].as_strided((1,), (1,), 0) == 7


def test_a_graph_is_unharmed_when_what_it_saved_moves():
    x = tt.ones(2, requires_grad=True)
    loss = (x * x).sum()
    with tt.no_grad():
        x.share_memory_().mul_(3)
    loss.backward()
    assert x.grad.tolist() == [2, 2]


def test_views_follow_a_storage_that_grows():
    x = tt.zeros(2)
    early = x[1:]
    x.resize_(4).fill_(1)
    assert early.tolist() == [1]
    early.fill_(2)
    assert x.tolist() == [1, 2, 1, 1]


def test_a_resized_out_stays_in_its_storage():
    buffer = tt.zeros(4)
    tt.add(tt.ones(2), 1, out=buffer[1:1])
    assert buffer.tolist() == [0, 2, 2, 0]
    out = buffer[:0]
    tt.arange(6.0, out=out)
    assert buffer.tolist() == [0, 1, 2, 3] and out.shape == (6,)


def test_the_memory_of_an_array_is_not_left_in_silence():
    array = np.zeros(2, np.float32)
    with pytest.raises(tt.ArgumentError, match="cannot grow"):
        tt.from_numpy(array).resize_(3)
    tt.from_dlpack(tt.to_dlpack(tt.from_numpy(array))).add_(1)
    assert array.tolist() == [1, 1]


def test_set_stays_inside_the_storage():
    x, source = tt.ones(1), tt.arange(4.0)
    for arguments in ((0, (5,)), (4, (1,)), (-1, (1,)), (0, (2,), (4,)), (3, (2,), (-1,))):
        with pytest.raises(tt.TensorError):
            x.set_(source.storage(), *arguments)
    with pytest.raises(tt.DTypeError):
        x.set_(source.long())
    assert x.tolist() == [1] and not x.is_set_to(source)
    assert x.set_(source).is_set_to(source)


def test_resize_grows_into_new_memory():
    x = tt.arange(3)[1:]
    assert x.resize_(2, 2).tolist() == [[1, 2], [0, 0]]
    assert x.resize_as_(tt.ones(1)).tolist() == [1]


def test_storages():
    x = tt.arange(4, dtype=tt.int16)
    storage = x[2:].storage()
    storage[0] = 7
    assert (list(storage), storage.nbytes(), storage.data_ptr()) == ([7, 1, 2, 3], 8, x.data_ptr())
    storage.untyped().copy_(tt.UntypedStorage(8))
    assert not x.any() and tt.is_storage(storage)


def test_module_load():
    x, other = tt.zeros(2), tt.ones(2)
    assert x.module_load(other, assign=True).data_ptr() == other.data_ptr() and not x.any()
    assert x.module_load(other).data_ptr() == x.data_ptr() and x.all()
