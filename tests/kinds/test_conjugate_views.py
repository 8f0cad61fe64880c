"""`conj()` is a view: writes pass through it both ways, and all else treats it as its values."""

import copy
import io
import pickle

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

WRITES = [
    lambda lib, z: z.conj().__setitem__((0, 1), 1 + 2j),
    lambda lib, z: z.conj()[1].mul_(1j),
    lambda lib, z: z.mH[0].fill_(2j),
    lambda lib, z: z.H.add_(lib.tensor([1j, 2])),
    lambda lib, z: z.adjoint().t_()[0].zero_(),
    lambda lib, z: z.conj().view(-1)[1:3].copy_(lib.tensor([1j, 3j])),
    lambda lib, z: z.conj().imag.add_(1),
    lambda lib, z: z.conj().real.add_(1),
    lambda lib, z: z.conj().conj().mul_(1j),
    lambda lib, z: z.conj().unbind()[0].add_(1j),
    lambda lib, z: z.conj().detach().diagonal().sub_(1j),
    lambda lib, z: z.conj().data.mul_(1j),
    lambda lib, z: z.conj().masked_fill_(z.real > 0, 1j),
    lambda lib, z: lib.add(z.clone(), 1j, out=z.conj()),
    lambda lib, z: z.add_(z.conj().clone()),
]


@pytest.mark.parametrize("write", WRITES)
def test_a_write_reaches_the_tensor_and_its_other_views(write):
    theirs = torch.randn(2, 2, dtype=torch.complex64)
    mine = ours(theirs)
    views = mine.conj(), theirs.conj()
    write(torch, theirs)
    write(tt, mine)
    assert_same(mine, theirs)
    assert_same(*views)


def test_a_write_that_cannot_be_shared_is_refused():
    z = tt.ones(2, dtype=tt.complex64).conj()
    for view in (tt.view_as_real(z), z.view(tt.float32), tt.from_numpy(z.numpy())):
        with pytest.raises(tt.ArgumentError, match="read-only"):
            view.zero_()


def test_it_says_what_it_is():
    z = tt.tensor([1 + 2j]).conj()
    assert z.is_conj() and z.imag.is_neg() and isinstance(z, tt.CFloatTensor1D)
    assert not (z.resolve_conj().is_conj() or z.imag.resolve_neg().is_neg() or z.conj().is_conj())
    assert repr(z) == repr(tt.tensor([1 - 2j]))


def test_copies_and_files_hold_its_values():
    z, file = tt.tensor([1 + 2j]).conj(), io.BytesIO()
    tt.save({"z": z, "again": z * 2}, file)
    file.seek(0)
    copies = [tt.load(file)["z"], copy.deepcopy(z), pickle.loads(pickle.dumps(z)), tt.tensor(z)]
    assert [each.add_(1).tolist() for each in copies] == [[2 - 2j]] * 4
    assert z.tolist() == [1 - 2j]


def test_it_can_become_a_parameter_and_meet_other_kinds():
    z = tt.tensor([[1 + 2j]])
    for weight in (tt.nn.Parameter(z.mH), z.mH.requires_grad_()):
        weight.real.sum().backward()
        tt.optim.SGD([weight], lr=1).step()
        assert weight.tolist() == [[-2j]]
    assert (z.to_sparse() @ z.conj()).tolist() == [[5]]
    assert z.rename("a", "b").conj().names == z.conj().rename("a", "b").names == ("a", "b")
