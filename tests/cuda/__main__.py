"""`python -m tests.cuda` runs the whole suite on a real GPU, with every sample, and then the benchmark."""

import os
import subprocess
import sys

import typedtensor as tt

try:
    print(f"Running on {tt.cuda.get_device_name()}", flush=True)
except tt.DeviceError as error:
    sys.exit(f"{error}.\nWithout a GPU, `pytest tests/cuda` runs these tests on a double of CuPy.")

environment = {**os.environ, "TYPEDTENSOR_THOROUGH": "1", "TYPEDTENSOR_CUPY_DOUBLE": ""}
commands = [["pytest", *sys.argv[1:]], ["benchmarks", "gpu-large", "gpu-fused", "gpu-gpt2"]]
statuses = [subprocess.call([sys.executable, "-m", *command], env=environment) for command in commands]
sys.exit(any(statuses))
