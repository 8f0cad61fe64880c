"""One seed for every global generator, so that a test draws the same numbers whatever ran before it."""

import os
import random
import sys

SEED = int(os.environ.get("TEST_SEED", "0"))


def seed_generators(seed=SEED):
    import numpy as np

    import typedtensor as tt

    random.seed(seed)
    np.random.seed(seed)
    tt.manual_seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
