import hashlib
import http.server
import io
import os
import threading
import zipfile

import pytest

import typedtensor as tt
from typedtensor import hub

from .samples import saved

WEIGHTS = saved({"w": tt.ones(2)}, format="torch")
NAME = f"net-{hashlib.sha256(WEIGHTS).hexdigest()[:8]}.pth"


def packed():
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("net.pth", WEIGHTS)
    return stream.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if "absent" in self.path:
            return self.send_error(404)
        contents = packed() if "zip" in self.path else WEIGHTS
        self.send_response(200)
        self.send_header("Content-Length", str(len(contents) + ("short" in self.path)))
        self.end_headers()
        self.wfile.write(contents)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def test_a_checkpoint_is_downloaded_once(server, tmp_path, capsys):
    for _ in range(2):
        assert hub.load_state_dict_from_url(f"{server.url}/v1/{NAME}?raw=1", check_hash=True)[
            "w"
        ].tolist() == [1, 1]
    assert len(server.requests) == 1 and "Downloading" in capsys.readouterr().err
    (tmp_path / "hub/checkpoints" / NAME).write_bytes(WEIGHTS + b"\0")
    with pytest.raises(RuntimeError, match="invalid hash"):
        hub.load_state_dict_from_url(f"{server.url}/{NAME}", check_hash=True)


def test_options_and_a_zipped_checkpoint(server, tmp_path, capsys):
    found = hub.load_state_dict_from_url(
        f"{server.url}/net.zip", tmp_path / "mine", "meta", False, file_name="a"
    )
    assert found["w"].is_meta and os.listdir(tmp_path / "mine") == ["a"] and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        (f"absent/{NAME}", OSError, "404"),
        (f"short/{NAME}", ConnectionError, "broke off"),
        ("net-0123abcd.pth", RuntimeError, "invalid hash"),
        ("net.pth", ValueError, "check_hash needs a name"),
        ("folder/", ValueError, "give file_name"),
    ],
)
def test_a_failed_download_leaves_nothing(name, error, message, server, tmp_path):
    with pytest.raises(error, match=message):
        hub.load_state_dict_from_url(f"{server.url}/{name}", tmp_path, check_hash=True)
    assert not os.listdir(tmp_path)
