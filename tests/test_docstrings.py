"""Every public class and each common operator has an example in its docstring, and every example holds.

`python -m tests.test_docstrings` runs those that need no extra.
"""

import doctest
import inspect
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import typedtensor as tt
from stubs.public import public_definitions
from typedtensor import nn
from typedtensor._core.dispatch.declare import PUBLIC
from typedtensor._porting.left_out import NeverMade

from .optional import require
from .typing.running import environment

COMMON_OPERATORS = """
tensor as_tensor from_numpy zeros ones empty full zeros_like ones_like empty_like full_like arange linspace
eye rand randn randint randperm rand_like randn_like normal bernoulli multinomial manual_seed meshgrid tril
triu diag diag_embed diagonal Tensor.new_zeros Tensor.new_ones Tensor.new_full Tensor.new_tensor
Tensor.uniform_ Tensor.normal_ Tensor.fill_ Tensor.zero_ Tensor.copy_ polar complex view_as_real
view_as_complex Tensor.view Tensor.view_as reshape flatten unflatten squeeze unsqueeze transpose permute
movedim t Tensor.T Tensor.mT Tensor.expand Tensor.expand_as broadcast_to Tensor.repeat tile
repeat_interleave cat stack hstack vstack split chunk unbind narrow flip roll Tensor.unfold
Tensor.contiguous clone detach Tensor.to Tensor.type_as Tensor.item Tensor.tolist Tensor.numpy Tensor.size
Tensor.dim numel Tensor.backward Tensor.requires_grad_ Tensor.register_hook save load checked check verify
vmap add sub mul div floor_divide remainder pow neg abs sign sqrt rsqrt square reciprocal exp log log2 log10
log1p expm1 sin cos atan2 tanh sigmoid erf floor ceil round clamp maximum minimum where lerp addcmul
nan_to_num eq ne lt le gt ge equal allclose isclose isnan isinf isfinite isin logical_and logical_or
logical_not sum mean prod std var max min amax amin argmax argmin all any median quantile logsumexp cumsum
cumprod diff norm sort argsort topk unique bincount searchsorted bucketize count_nonzero cdist matmul mm bmm
mv dot outer addmm baddbmm einsum tensordot kron trace Tensor.__getitem__ Tensor.__setitem__ gather scatter
scatter_add scatter_reduce index_select index_add take_along_dim masked_fill masked_select nonzero F.linear
F.conv1d F.conv2d F.conv3d F.conv_transpose2d F.max_pool1d F.max_pool2d F.avg_pool1d F.avg_pool2d
F.adaptive_avg_pool2d F.interpolate F.grid_sample F.pad F.unfold F.fold F.pixel_shuffle F.relu F.leaky_relu
F.elu F.gelu F.silu F.glu F.softplus F.logsigmoid softmax log_softmax F.softmax F.log_softmax F.dropout
F.embedding F.one_hot F.layer_norm F.rms_norm F.batch_norm F.group_norm F.normalize F.cosine_similarity
F.scaled_dot_product_attention F.cross_entropy F.nll_loss F.mse_loss F.l1_loss F.smooth_l1_loss
F.binary_cross_entropy F.binary_cross_entropy_with_logits F.kl_div linalg.norm linalg.vector_norm linalg.inv
linalg.pinv linalg.solve linalg.lstsq linalg.det linalg.slogdet linalg.cholesky linalg.qr linalg.svd
linalg.eigh linalg.cross fft.fft fft.ifft fft.rfft fft.irfft fft.fft2 fft.fftshift stft
"""
WITHOUT_EXAMPLE = {
    "cuda.Event": "it needs a GPU",
    "cuda.Stream": "it needs a GPU",
    "distributed.DistBackendError": "it takes several ranks to raise it",
    "jit.TracerWarning": "it is never issued",
}
# The package that an example needs, by the module that it names.
EXTRAS = {"einops": "typedtensor.einops", "tensorboardX": "utils.tensorboard", "mpi4py": "as dist\n"}


def public_objects():
    """Each definition, under its first name."""
    first_names = {value: path for path, value in reversed(public_definitions().items())}
    return {path: value for value, path in first_names.items()}


def examples_of(value):
    return doctest.DocTestParser().get_examples(value.__doc__ or "")


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        """Examples name an exception without its module."""
        return any(
            super(Checker, self).check_output(want, each, optionflags)
            for each in (got, re.sub(r"^[\w.]+\.(?=\w+: )", "", got))
        )


def run_examples(extra):
    runner = doctest.DocTestRunner(Checker(), False, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    # The forms of one operator share a docstring.
    for text, path in {value.__doc__ or "": path for path, value in public_objects().items()}.items():
        if next((package for package, mark in EXTRAS.items() if mark in text), "") == extra:
            names = {"tt": tt, "nn": nn, "F": nn.functional, "__name__": "__main__"}
            with warnings.catch_warnings(action="error"):
                runner.run(doctest.DocTestParser().get_doctest(text, names, path, None, None))
    return runner.summarize()


@pytest.mark.parametrize("extra", ["", *EXTRAS], ids=lambda extra: extra or "plain")
def test_examples_hold(extra):
    """In a process of its own, as some start MPI or other processes."""
    if extra:
        require(extra, "to run these examples")
    command = [sys.executable, "-m", __name__, extra]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[1], env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def shows_a_result(value):
    return any(example.want for example in examples_of(value))


def test_every_public_class_has_an_example():
    classes = {path: value for path, value in public_objects().items() if inspect.isclass(value)}
    assert len(classes) > 500
    missing = {
        path for path, value in classes.items() if not (shows_a_result(value) or issubclass(value, NeverMade))
    }
    assert missing == set(WITHOUT_EXAMPLE)


def test_every_common_operator_has_an_example():
    paths = [re.sub(r"^F\.", "nn.functional.", name) for name in COMMON_OPERATORS.split()]
    assert [path for path in paths if not shows_a_result(PUBLIC[path])] == []


if __name__ == "__main__":
    failed, attempted = run_examples("".join(sys.argv[1:]))
    sys.exit(failed > 0 or attempted == 0)
