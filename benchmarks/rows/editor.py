"""How soon the language server has hints after an edit, and its memory over many edits."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ..lsp_client import Client
from ..measure import Figures, memory, rival, row, settings
from .static import ROOT, copies_of_gpt2

# In the attention layer, so that an edit reaches the block, the model and the script too.
LINE = "        mixed = attend(queries, keys, values)\n"
EDITS = 1000
GPT2 = (ROOT / "examples" / "gpt2.py").read_text("utf-8")


def _edit(client: Client, file: Path, source: str, size: int) -> None:
    """Adds a line, and waits for its hint."""
    client.edit(file, source.replace(LINE, f"{LINE}        added = mixed.new_ones(batch, {size})\n", 1))
    if not any(label == f": float32[B, {size}]" for _, _, label in client.hints(file)):
        raise RuntimeError("the hints are not those of the edited text")


def _freshness(name: str, source: str, limit: float) -> Figures:
    rival("pygls")
    with tempfile.TemporaryDirectory() as folder, Client(folder) as client:
        server, file = rival("psutil").Process(client.process.pid), Path(folder, "gpt2.py")
        in_cpu_time = settings.clock is time.process_time
        clock = (lambda: sum(server.cpu_times()[:2])) if in_cpu_time else time.perf_counter
        start = clock()
        client.edit(file, source)
        client.hints(file)
        note, seconds = f"the whole file takes {clock() - start:.2f} s", []
        for size in range(2, 2 + settings.rounds):
            start = clock()
            _edit(client, file, source, size)
            seconds.append(clock() - start)
    return Figures(name, median := statistics.median(seconds), limit, median / limit, "s", note)


@row("hints", "0.3 s, and 1 s", goal=1.0, summary=max)
def hints() -> Iterator[Figures]:
    """From an edit to its hints in the GPT-2 example, and in ten copies of it; the worse of them."""
    yield _freshness("GPT-2", GPT2, 0.3)
    yield _freshness("10 copies of GPT-2", copies_of_gpt2(10), 1.0)


@row("hints-memory", "after 100 edits", goal=1.05)
def hints_memory() -> Iterator[Figures]:
    """The language server's resident memory after 1,000 edits of the GPT-2 example."""
    rival("pygls")
    with tempfile.TemporaryDirectory() as folder, Client(folder) as client:
        server, held = rival("psutil").Process(client.process.pid), []
        for size in range(2, 2 + EDITS):
            _edit(client, Path(folder, "gpt2.py"), GPT2, size)
            held.append(server.memory_info().rss)
    yield memory("1,000 edits", held[-1], held[99])
