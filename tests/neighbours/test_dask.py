"""The data-parallel example, on a cluster of two processes on loopback."""

import copy
import subprocess
import sys

import pytest
from beartype.roar import BeartypeCallHintViolation

import typedtensor as tt

from ..optional import require
from ..typing.running import ROOT, check_sources, environment

distributed = require("distributed", "for the data-parallel example")
example = require("examples.data_parallel", "as the program under test")


@pytest.fixture(scope="module")
def client():
    with example.local_cluster(2) as cluster, distributed.Client(cluster) as client:
        yield client


def test_the_cluster_matches_one_process(client):
    tt.manual_seed(0)
    # An odd number, so that the shards differ in size.
    (points, labels), together = example.spirals(301), example.Classifier(2)
    alone = copy.deepcopy(together)
    loss = example.train_on_cluster(client, together, points, labels, 15)
    expected = example.train(alone, 15, lambda: [example.report(alone, points, labels)])
    assert loss == pytest.approx(expected, rel=1e-4) and loss < 0.7
    tt.testing.assert_close(together.state_dict(), alone.state_dict(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("shape", "count"), [((4, 2), 5), ((4, 3), 4)])
def test_workers_enforce_annotations(shape, count, client):
    task = client.submit(example.report, example.Classifier(2), tt.ones(shape), tt.zeros(count).long())
    with pytest.raises(BeartypeCallHintViolation, match="does not match"):
        task.result(timeout=60)


def test_the_program_runs_as_it_stands():
    """Here its functions and classes travel by value, since the workers cannot import `__main__`."""
    command = [sys.executable, ROOT / "examples/data_parallel.py", "--steps", "5", "--workers", "1"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    first, second = (line.rpartition(" ")[2] for line in done.stdout.splitlines())
    assert first == second


def test_the_example_passes_strict_mypy(tmp_path):
    source = (ROOT / "examples/data_parallel.py").read_text()
    sources = {"correct": source, "mistaken": source.replace("nn.Linear(32, 3)", "nn.Linear(32, 4)")}
    errors = [each for each in check_sources(tmp_path, sources, "--strict") if each.severity == "error"]
    assert {each.file for each in errors} == {"mistaken.py"}, errors
