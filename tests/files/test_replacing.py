"""A save replaces a file wholly, or leaves it and its folder as they were."""

import gzip
import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import typedtensor as tt
from tests.typing.running import environment
from typedtensor._files import limits, replacing


def test_a_value_that_is_refused_leaves_the_old_file(path, monkeypatch):
    tt.save(1, path)
    cycle = []
    cycle.append(cycle)
    monkeypatch.setattr(limits, "MAX_VALUES", 1000)
    for value, cause in [
        ({"a": [object()]}, r"obj\['a'\]\[0\] is of type object"),
        (tt.Generator(), "no saved form"),
        (tt.ones(1, device="meta"), "meta tensor"),
        (cycle, "contains itself"),
        ([[0] * 100] * 100, "more than 1,000 values"),
        (10**5000, "too many digits"),
    ]:
        with pytest.raises(tt.TensorError, match=f"cannot save .*{path.name}.*{cause}"):
            tt.save(value, path)
    assert tt.load(path) == 1 and os.listdir(path.parent) == [path.name]


FULL_DISK = """
import resource, signal, typedtensor as tt

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
tt.save(1, "model")
try:
    tt.save(tt.ones(100_000), "model")
except OSError as error:
    print(error, flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
tt.save(tt.ones(100_000), "model")
"""


def test_a_full_disk_is_an_error_and_the_next_save_clears_up_after_a_killed_one(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode < 0 and "too large" in done.stdout and "model" in done.stdout, done.stderr
    assert len(os.listdir(tmp_path)) == 2 and tt.load(tmp_path / "model") == 1
    tt.save(2, tmp_path / "next")
    assert sorted(os.listdir(tmp_path)) == ["model", "next"]


def test_only_abandoned_drafts_are_removed(path):
    recent, old = (path.with_name(f".typedtensor-00000000-{digit * 16}.partial") for digit in "ab")
    others = [path.with_name("notes.partial"), recent]
    for each in (*others, old):
        each.touch()
    os.utime(old, (0, 0))
    with replacing.writing(str(path)) as unfinished:
        tt.save(1, path)
        unfinished.write(b"last")
    assert path.read_bytes() == b"last" and set(path.parent.iterdir()) == {path, *others}


def test_saves_to_one_path_at_once_leave_one_whole_file(path):
    def save_and_load(number):
        tt.save(tt.full((50_000,), number), path)
        return len(tt.load(path).unique())

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(save_and_load, range(40))) == {1}
    assert os.listdir(path.parent) == [path.name]


def test_a_tensor_that_changes_during_a_save_still_loads(path):
    weight, is_done = tt.zeros(1_000_000), threading.Event()

    def train():
        while not is_done.is_set():
            weight.add_(1)

    (thread := threading.Thread(target=train)).start()
    try:
        tt.save(weight, path)
    finally:
        is_done.set()
        thread.join()
    assert tt.load(path).shape == weight.shape


def test_links_permissions_and_owner_are_kept(path):
    link, ordinary = path.with_name("latest"), path.with_name("ordinary")
    ordinary.touch()
    link.symlink_to(path)
    tt.save(1, link)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    owner = os.getuid() or 65534
    os.chown(path, owner, -1)
    tt.save(2, link)
    assert link.is_symlink() and tt.load(path) == 2
    assert (path.stat().st_mode & 0o777, path.stat().st_uid) == (0o640, owner)


def test_a_read_only_file_is_not_replaced(path):
    tt.save(1, path)
    path.chmod(0o444)
    (link := path.with_name("best")).symlink_to(path)
    for target in (path, link):
        with pytest.raises(PermissionError, match="read-only"):
            tt.save(2, target)
    assert tt.load(path) == 1


def test_pipes_and_compressed_streams(path):
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as thread:
        received = thread.submit(tt.load, path)
        tt.save([1], path)
        assert received.result() == [1] and path.is_fifo()
    with gzip.open(stream := io.BytesIO(), "wb") as compressed:
        tt.save([2], compressed)
    with gzip.open(io.BytesIO(stream.getvalue())) as compressed:
        assert tt.load(compressed) == [2]


def test_unusable_targets(path):
    for use in (tt.load, lambda file: tt.save(1, file)):
        with pytest.raises(FileNotFoundError, match="absent/file"):
            use(path.parent / "absent" / "file")
        with pytest.raises(IsADirectoryError):
            use(path.parent)
        with pytest.raises(TypeError, match="binary mode"):
            use(io.StringIO())
