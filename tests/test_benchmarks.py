"""The benchmark command runs. Nothing here looks at a time."""

import os
import subprocess
import sys
from pathlib import Path

from tests.optional import require

ROOT = Path(__file__).parent.parent


def benchmarks(*arguments):
    require("threadpoolctl", "to run the benchmarks")
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_a_row_is_measured_charted_and_tabulated():
    done = benchmarks("large", "--rounds", "1", "--threads", "1", "--markdown")
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert "1 thread for each side" in lines[0]
    assert any(line.startswith("large ") and "#" in line for line in lines)
    assert lines[-1].startswith("| `large` |")


def test_every_row_is_in_the_manual_and_an_unknown_one_is_refused():
    done = benchmarks("nothing")
    assert done.returncode == 2
    names = done.stderr.rpartition("the rows are ")[2].strip().split(", ")
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert "small" in names
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_mypy_notices_each_edit_within_one_second(tmp_path):
    require("mypy", "to time it")
    from mypy.fscache import FileSystemCache
    from mypy.fswatcher import FileSystemWatcher

    from benchmarks.rows.static import _edited

    program, files = tmp_path / "program.py", FileSystemCache()
    watcher = FileSystemWatcher(files)
    watcher.add_watched_paths([str(program)])
    for _ in range(3):
        program.write_text(_edited("x = 1"))
        os.utime(program, (0, 0))
        files.flush()
        assert watcher.find_changed() == {str(program)}
