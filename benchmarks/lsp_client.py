"""Just enough of an editor to talk to `typedtensor lsp`. The tests use it too."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 10**6, "character": 0}}


class Client:
    def __init__(self, folder, encoding="utf-16"):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "typedtensor", "lsp"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.numbers = itertools.count(1)
        # By URI: the present version, and each list of diagnostics that came for it.
        self.versions, self.published = {}, {}
        self.refreshes, self.logs = 0, []
        abilities = {
            "general": {"positionEncodings": [encoding]},
            "workspace": {"inlayHint": {"refreshSupport": True}},
        }
        self.ask("initialize", processId=None, rootUri=Path(folder).as_uri(), capabilities=abilities)
        self.tell("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            try:
                self.ask("shutdown")
                self.tell("exit")
                self.process.stdin.close()
                assert self.process.wait(60) == 0
            finally:
                self.process.kill()

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self):
        headers = dict(line.split(b":") for line in iter(lambda: self.process.stdout.readline().strip(), b""))
        message = json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))
        method, params = message.get("method"), message.get("params")
        if method == "textDocument/publishDiagnostics":
            if params.get("version") == self.versions.get(params["uri"]):
                self.published[params["uri"]].append(params["diagnostics"])
        elif method == "workspace/inlayHint/refresh":
            self.refreshes += 1
            self._send(id=message["id"], result=None)
        elif method:
            self.logs.append(params["message"])
        return message

    def tell(self, method, **params):
        self._send(method=method, params=params)

    def ask(self, method, **params):
        number = next(self.numbers)
        self._send(id=number, method=method, params=params or None)
        while "method" in (message := self._receive()) or message["id"] != number:
            pass
        assert "error" not in message, message
        return message["result"]

    def edit(self, file, text):
        uri = file.as_uri()
        document = {"uri": uri, "version": next(self.numbers)}
        if uri in self.versions:
            self.tell("textDocument/didChange", textDocument=document, contentChanges=[{"text": text}])
        else:
            self.tell("textDocument/didOpen", textDocument=document | {"languageId": "python", "text": text})
        self.versions[uri], self.published[uri] = document["version"], []

    def hints(self, file, within=EVERYTHING):
        found = self.ask("textDocument/inlayHint", textDocument={"uri": file.as_uri()}, range=within)
        return [(each["position"]["line"], each["position"]["character"], each["label"]) for each in found]

    def hover(self, file, line, character):
        position = {"line": line, "character": character}
        found = self.ask("textDocument/hover", textDocument={"uri": file.as_uri()}, position=position)
        return found and found["contents"]["value"].strip("`\n")

    def diagnostics(self, file, turn=0):
        """Those that the server sends for the present text the first time, or a later one."""
        while len(self.published[file.as_uri()]) <= turn:
            self._receive()
        return self.published[file.as_uri()][turn]
