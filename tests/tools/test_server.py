"""The language server, under Neovim and under a client that can send what any editor would."""

import pytest

from benchmarks.lsp_client import Client
from plugin.display.programs import program_of
from plugin.server import documents
from plugin.server.edits import reached
from plugin.server.marks import Marks
from tests.optional import require

from .command import typedtensor
from .neovim import seen_in_neovim

PROGRAM = """\
import torch
open("ran", "w").close()
def f(größe):
    note = "😀"; ŷ = größe.T
    return ŷ @ ŷ
x = torch.ones(2, 3)
f(x)
"""
MESSAGE = "matmul: [3, 2] @ [3, 2]: 2 does not match 3"
SAVED = {
    "plain": PROGRAM,
    "CRLF": PROGRAM.replace("\n", "\r\n"),
    "CR": PROGRAM.replace("\n", "\r"),
    "mark": "\ufeff" + PROGRAM.replace("import torch", "import torch; w = torch.ones(1)"),
    "tabs": PROGRAM.replace("    ", "\t"),
    "separators": PROGRAM.replace(".close()", ".close()  # \x0c\u2028\x85"),
    "unended": PROGRAM.rstrip(),
}


def test_in_neovim(tmp_path):
    file = tmp_path / "my modèle.py"
    file.write_bytes(saved := SAVED["tabs"].replace("\n", "\r\n").encode("utf-8-sig"))
    script = """
        wait(function() return #hints() > 0 and #diagnostics() > 0 end)
        seen.hints, seen.diagnostics, seen.hover = hints(), diagnostics(), hover(3, 21)
        replace(4, "\\tz = ŷ @ ŷ.T")
        wait(function() return #hints() > 2 and #diagnostics() == 0 end)
        seen.fixed = hints()
    """
    seen = seen_in_neovim(file, script)
    hints = [[3, len('\tnote = "😀"; ŷ'.encode()), ": float32[3, 2]"], [5, 1, ": float32[2, 3]"]]
    assert sorted(seen["hints"]) == hints
    assert seen["diagnostics"] == [[4, 8, 15, MESSAGE]]
    assert "float32[2, 3]" in seen["hover"]
    assert sorted(seen["fixed"]) == [hints[0], [4, 2, ": float32[3, 3]"], hints[1]]
    assert file.read_bytes() == saved and not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    require("pygls", "to run the language server")
    folder = tmp_path_factory.mktemp("a project")
    with Client(folder) as usual, Client(folder, "utf-8") as bytewise:
        yield {"utf-16": usual, "utf-8": bytewise}
    assert usual.logs == bytewise.logs == [] and not (folder / "ran").exists()


@pytest.fixture
def client(clients):
    return clients["utf-16"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
@pytest.mark.parametrize("form", SAVED)
def test_columns_of_files_as_editors_save_them(form, encoding, clients, tmp_path):
    client, file = clients[encoding], tmp_path / "mes modèles" / "a b%20#.py"
    lines = SAVED[form].replace("\r\n", "\n").replace("\r", "\n").split("\n")

    def after(line, text):
        start = lines[line][: lines[line].index(text) + len(text)]
        return line, len(start.encode()) if encoding == "utf-8" else len(start.encode("utf-16-le")) // 2

    client.edit(file, SAVED[form])
    first = [(*after(0, "; w"), ": float32[1]")] if form == "mark" else []
    assert client.hints(file) == [*first, (*after(3, "ŷ"), ": float32[3, 2]"), (5, 1, ": float32[2, 3]")]
    hovers = [client.hover(file, *after(3, text)) for text in ("ŷ =", "ŷ = ", "größ", "größe", "größe.T")]
    assert hovers == [None, "float32[2, 3]", "float32[2, 3]", "float32[3, 2]", None]
    [found] = client.diagnostics(file)
    places = [(each["line"], each["character"]) for each in (found["range"]["start"], found["range"]["end"])]
    assert (found["message"], places) == (MESSAGE, [after(4, "return "), after(4, "@ ŷ")])
    assert [each["location"]["range"]["start"]["line"] for each in found["relatedInformation"]] == [6]


def test_hints_last_through_a_syntax_error_and_move_with_their_lines(client, tmp_path):
    file = tmp_path / "typing.py"
    client.edit(file, PROGRAM)
    inner, outer = client.hints(file)
    client.edit(file, broken := "def (\n\n" + PROGRAM.replace("(2, 3)", "(2, "))
    assert client.hints(file) == [(5, *inner[1:]), (7, *outer[1:])]
    assert client.diagnostics(file)[0]["range"]["start"]["line"] == 6
    client.edit(file, broken.replace("note", "longer_name"))
    assert client.hints(file) == [(7, *outer[1:])]
    client.edit(file, PROGRAM.replace("(2, 3)", "(4, 4)"))
    assert [label for *_, label in client.hints(file)] == [": float32[4, 4]"] * 2
    assert client.diagnostics(file) == []


def test_only_the_last_of_many_edits_counts(client, tmp_path):
    file = tmp_path / "quick.py"
    for size in range(50):
        client.edit(file, f"import torch\nx = torch.ones({size})\ny = x\n")
    within = {"start": {"line": 2, "character": 0}, "end": {"line": 3, "character": 0}}
    assert client.hints(file, within) == [(2, 1, ": float32[49]")]
    client.tell("textDocument/didClose", textDocument={"uri": file.as_uri()})
    assert client.hints(file) == [] and client.hover(file, 1, 0) is None


def test_saving_a_module_updates_the_files_that_import_it(client, tmp_path):
    module, file = tmp_path / "parts.py", tmp_path / "user.py"
    module.write_text("def head(x):\n    return x @ x\n")
    client.edit(
        file, "import torch, parts, other\ny = parts.head(torch.ones(2, 3))\nz = other.f(torch.ones(2))"
    )
    [found] = client.diagnostics(file)
    assert found["relatedInformation"][0]["location"]["uri"] == module.as_uri()
    assert client.hover(file, 2, 5) == "unknown: other.f is not followed"
    refreshes = client.refreshes
    module.write_text("def head(x):\n    return x @ x.T\n")
    client.tell("textDocument/didSave", textDocument={"uri": module.as_uri()})
    assert client.diagnostics(file, turn=1) == []
    assert client.hints(file) == [(1, 1, ": float32[2, 2]")] and client.refreshes == refreshes + 1


LAYERED = """\
import torch
def leaf():
    a = torch.ones(2)
    return a
def user():
    b = leaf()
    b @ torch.ones(2)
def top():
    user()
def apart():
    c = torch.ones(5)
    c @ torch.ones(6)
"""


def test_an_edit_reaches_what_uses_it():
    def of(text):
        return program_of("a.py", text.split("\n"), text)

    _, outline = reached(of(LAYERED), {})
    assert reached(of(LAYERED.replace("a = ", "a =  ")), outline)[0] == set(range(1, 10))
    assert reached(of(LAYERED.replace("(5)", "(6)")), outline)[0] == {1, 10, 11, 12}


@pytest.mark.parametrize(
    "texts",
    [
        [LAYERED.replace("a = torch.ones(2)", "\n    a = torch.ones(3)")],
        [LAYERED.replace("a = torch.ones(2)", "a = torch.ones(3)"), LAYERED],
        [LAYERED.replace("(5)", "(6)")],
        [LAYERED.replace("def leaf", "def renamed")],
        [LAYERED.replace("c = ", "(c = "), LAYERED],
    ],
)
def test_the_first_run_after_an_edit_agrees_with_a_whole_one(texts, monkeypatch, tmp_path):
    monkeypatch.setattr(documents, "QUICK_SECONDS", 0)
    result = empty = documents.Result(Marks(str(tmp_path / "a.py")), {})
    for text in (LAYERED, *texts):
        result = documents.Run().result(text, result, [], is_whole=result is empty)
    whole = documents.Run().result(texts[-1], empty, [], is_whole=True)
    assert not result.is_final and whole.marks.hints and result.marks == whole.marks


def test_without_pygls_the_command_says_what_to_install(tmp_path):
    launcher = (
        "-c",
        "import sys; sys.modules['pygls'] = None; from typedtensor.__main__ import main; main()",
    )
    done = typedtensor(tmp_path, "lsp", launcher=launcher)
    assert done.returncode == 2 and "install typedtensor[lsp]" in done.stderr
