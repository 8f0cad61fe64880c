"""A pickle that release 0.1.0 wrote names modules that have moved since."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import pickle, sys
held = pickle.load(open(sys.argv[1], "rb"))
import typedtensor as tt
x = held["dense"]
assert x.tolist() == [[0, 1], [2, 3]] and type(held["size"]) is tt.Size and held["cls"] is tt.Tensor
assert held["layout"] is tt.strided and held["format"] is tt.channels_last
assert held["scheme"] is tt.per_tensor_affine
assert all(map(x.equal, (held["sparse"].to_dense(), held["nested"][0], held["quantized"].dequantize())))
assert held["named"].names == ("a", "b") and held["generator"].initial_seed() == 3
assert held["sobol"].draw(2).tolist() == [[0], [0.5]] and held["info"].max == 65504
assert held["result"].indices.tolist() == [1, 1]
held["model"](x).sum().backward()
held["optimizer"].step()
assert held["model"][0].bias.round(decimals=3).tolist() == [-0.5, -0.5]
"""


def test_it_opens_in_a_new_process():
    subprocess.run([sys.executable, "-c", PROGRAM, Path(__file__).with_name("released.pickle")], check=True)
