import runpy

from ..optional import require
from ..typing.running import ROOT, check_sources

EXAMPLE = ROOT / "examples" / "graph_convolution.py"


def test_it_finds_the_two_sides(capsys):
    require("networkx", "for the graph")
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert int(capsys.readouterr().out.split()[0]) >= 32


def test_mypy_accepts_it_and_reports_swapped_factors(tmp_path):
    require("networkx", "for the graph")
    source = EXAMPLE.read_text()
    swapped = source.replace("mm(graph, self.linear(features))", "mm(self.linear(features), graph)")
    messages = check_sources(tmp_path, {"correct": source, "swapped": swapped}, "--strict")
    assert [(m.file, m.code) for m in messages if m.severity == "error"] == [("swapped.py", "tensor-shape")]
