"""Drives a headless Neovim, set up as the manual says."""

import json
import os
import subprocess
import sys

from tests.optional import require, require_program
from tests.typing.running import ROOT, environment

PRELUDE = """
local seen = {}
local function wait(is_done) assert(vim.wait(120000, is_done, 20), "waited in vain") end
local function hints()
  return vim.tbl_map(function(each)
    local at = each.inlay_hint.position
    return { at.line, at.character, each.inlay_hint.label }
  end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
end
local function diagnostics()
  return vim.tbl_map(function(each)
    return { each.lnum, each.col, each.end_col, each.message }
  end, vim.diagnostic.get(0))
end
local function hover(line, column)
  vim.api.nvim_win_set_cursor(0, { line + 1, column })
  vim.lsp.buf.hover()
  wait(function() return vim.b.lsp_floating_preview end)
  return vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview), 0, -1, true)
end
local function replace(line, text) vim.api.nvim_buf_set_lines(0, line, line + 1, true, { text }) end
"""


def seen_in_neovim(file, script):
    """Opens `file` and runs Lua, which fills the table `seen`. Lines count from 0, and columns are bytes."""
    require("pygls", "to run the language server")
    neovim, folder = require_program("nvim", "to drive the language server"), file.parent
    (folder / "script.lua").write_text(f"{PRELUDE}{script}\nio.write(vim.json.encode(seen))", "utf-8")
    # The command must be this checkout's, whichever is installed.
    (folder / "typedtensor").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m typedtensor "$@"\n')
    (folder / "typedtensor").chmod(0o755)
    homes = {f"XDG_{kind}_HOME": str(folder / "home") for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    done = subprocess.run(
        [neovim, "--headless", "-n", "-u", ROOT / "editors/neovim/typedtensor.lua", file, "-l", "script.lua"],
        cwd=folder,
        env=environment() | homes | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
