-- For Neovim 0.11 or later. Copy it into ~/.config/nvim/plugin/.
vim.lsp.config("typedtensor", {
  cmd = { "typedtensor", "lsp" },
  filetypes = { "python" },
  root_markers = { "pyproject.toml", ".git" },
})
vim.lsp.enable("typedtensor")
vim.lsp.inlay_hint.enable()
