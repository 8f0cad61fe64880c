"""What mypy says about the examples, as they are and with bugs planted in them."""

import ast
import re

import pytest

from ..typing.running import check_sources
from .mutation import failing_mutants, survivors_among
from .programs import EXAMPLES, TINY_RUNS

GPT2 = EXAMPLES / "gpt2.py"
SHAPE_BUG = EXAMPLES / "shape_bug.py"

# Correct text in GPT-2, and a mistake to put in its place.
BUGS = {
    "heads_left_behind_time": ("width // self.heads).transpose(1, 2)", "width // self.heads)"),
    "heads_merged_out_of_order": ("mixed.transpose(1, 2).reshape", "mixed.reshape"),
    "projection_too_narrow": ("nn.Linear(width, 3 * width)", "nn.Linear(width, 2 * width)"),
    "chunks_along_time": ("chunk(3, dim=-1)", "chunk(3, dim=1)"),
    "linear_sizes_swapped": ("nn.Linear(4 * width, width)", "nn.Linear(width, 4 * width)"),
    "cache_grows_along_heads": ("[self.keys, keys], dim=2", "[self.keys, keys], dim=1"),
    "positions_count_texts": ("tt.arange(tokens.size(1),", "tt.arange(tokens.size(0),"),
    "float_positions": ("tt.arange(tokens.size(1),", "tt.arange(tokens.size(1), dtype=tt.float32,"),
    "tied_weight_transposed": ("self.wte.weight)", "self.wte.weight.T)"),
    "double_queries": ("attention(queries, keys", "attention(queries.double(), keys"),
}


def planted(name):
    correct, mistake = BUGS[name]
    assert GPT2.read_text().count(correct) == 1
    return GPT2.read_text().replace(correct, mistake)


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    sources = {path.stem: path.read_text() for path in [*TINY_RUNS, SHAPE_BUG]}
    sources["shape_bug_fixed"] = sources["shape_bug"].replace("mean(dim=2)", "mean(dim=1)")
    sources |= {name: planted(name) for name in BUGS}
    messages = check_sources(tmp_path_factory.mktemp("examples"), sources, "--strict")
    return {
        name: [m for m in messages if (m.file, m.severity) == (f"{name}.py", "error")] for name in sources
    }


@pytest.mark.parametrize("name", [*(path.stem for path in TINY_RUNS), "shape_bug_fixed"])
def test_example_passes_strict_mypy(name, errors):
    assert errors[name] == []


@pytest.mark.parametrize("path", TINY_RUNS, ids=lambda path: path.stem)
def test_models_do_not_evade_the_checker(path):
    source = path.read_text()
    for node in ast.parse(source).body:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
            evasions = re.findall(r"\bAny\b|\bcast\(|type: ignore", ast.get_source_segment(source, node))
            assert set(evasions) <= ({"Any"} if node.name == "Cache" else set()), node.name


def test_the_shape_bug_is_one_error(errors):
    (error,) = errors["shape_bug"]
    assert error.code == "tensor-shape" and "T does not match D" in error.text


@pytest.mark.parametrize("name", BUGS)
def test_bug_planted_in_gpt2_is_reported(name, errors):
    assert any(error.code.startswith("tensor-") or "Tensor" in error.text for error in errors[name])


def test_mypy_reports_nearly_all_mutants_that_fail_at_run_time(tmp_path):
    """A third of them, for time. `python -m tests.examples.mutation` takes them all."""
    mutants = failing_mutants(list(TINY_RUNS), every=3)
    survivors = survivors_among(mutants, tmp_path)
    assert len(mutants) > 500 / 3
    assert len(survivors) <= 0.05 * len(mutants), "\n".join(map(str, survivors))
