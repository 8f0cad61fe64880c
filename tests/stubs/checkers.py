"""Runs the checkers that see only the stubs: mypy without the plugin, and pyright."""

import json
import subprocess
import sys

from tests.optional import require
from tests.typing.running import CACHE, ROOT, Message, revealed, run_mypy


def plain_mypy(folder, files):
    return run_mypy(folder, files, plugins="", cache=f"{CACHE}-plain")


def pyright(folder, files):
    require("pyright", "to check the stubs as editors read them")
    settings = {
        "extraPaths": [str(ROOT)],
        "reportMissingModuleSource": False,
        "useLibraryCodeForTypes": False,
    }
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, *files]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return [_as_message(each) for each in json.loads(done.stdout)["generalDiagnostics"]]


def _as_message(diagnostic):
    text, line = diagnostic["message"], diagnostic["range"]["start"]["line"] + 1
    if diagnostic["severity"] == "information":
        return Message(diagnostic["file"], line, "note", text.rpartition('" is "')[2], None)
    return Message(diagnostic["file"], line, "error", text, diagnostic.get("rule"))


def types_of(expressions, header, checker, folder):
    """The type of each expression, or the error in it. `header` ends inside a function."""
    # pyright gives up on a long function, and mypy slows down.
    start, _, function = header.rpartition("\ndef ")
    lines, places = start.splitlines(), {}
    for count, expression in enumerate(expressions):
        if count % 50 == 0:
            lines += f"def _{count}{function}".splitlines()
        lines.append(f"    reveal_type({expression})")
        places[len(lines)] = expression
    (folder / "program.py").write_text("\n".join(lines) + "\n")
    found = {}
    for message in checker(folder, ["program.py"]):
        if message.severity == "error":
            found[places.get(message.line, message.line)] = f"error: {message.text}"
        elif checker is pyright or message.text.startswith("Revealed"):
            found.setdefault(places[message.line], revealed(message))
    return found
