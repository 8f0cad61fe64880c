"""Optimisers and learning-rate schedules."""

from . import lr_scheduler, swa_utils
from ._adadelta import Adadelta
from ._adagrad import Adagrad
from ._adam import Adam, AdamW
from ._adam_variants import Adamax, NAdam, RAdam, SparseAdam
from ._lbfgs import LBFGS
from ._matrices import Adafactor, Muon
from ._optimizer import Optimizer
from ._rmsprop import RMSprop
from ._rprop import Rprop
from ._sgd import ASGD, SGD

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
]
