"""Speaks the Language Server Protocol."""

from __future__ import annotations

import gc
import os
from itertools import accumulate
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from typedtensor._porting.versions import RELEASE

from ..chains import short_path
from ..display.programs import roots_of
from ..follow import Finding, Span, follow
from .documents import BYTE_ORDER_MARK, Document, Documents, Result
from .marks import before

# pygls would apply a partial change to the wrong line after a form feed.
server = LanguageServer("typedtensor", RELEASE, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)


def _units(text: str) -> int:
    """UTF-16, unless the editor has asked for another."""
    return int(server.workspace.position_codec.client_num_units(text))


def _margin(document: Document, line: int) -> int:
    """Some editors send the byte-order mark, and count it."""
    return _units(BYTE_ORDER_MARK) if line == 1 and document.text.startswith(BYTE_ORDER_MARK) else 0


def _position(document: Document, line: int, column: int) -> lsp.Position:
    start = before(document.result.marks.lines[line - 1], column).decode(errors="replace")
    return lsp.Position(line - 1, _margin(document, line) + _units(start))


def _range(document: Document, span: Span) -> lsp.Range:
    return lsp.Range(_position(document, *span[1:3]), _position(document, *span[3:]))


def _location(document: Document, span: Span) -> lsp.Location:
    if span.path == document.result.marks.path:
        return lsp.Location(document.uri, _range(document, span))
    whole_lines = lsp.Range(lsp.Position(span.line - 1, 0), lsp.Position(span.end_line, 0))
    return lsp.Location(from_fs_path(span.path) or "", whole_lines)


def _diagnostic(document: Document, span: Span, finding: Finding) -> lsp.Diagnostic:
    chain = [(call.span, f"{call.callee} is called here") for call in reversed(finding.calls)]
    message = finding.message
    if span != finding.span:
        chain.insert(0, (finding.span, "The error is here"))
        message += f" (at {short_path(finding.span.path)}:{finding.span.line})"
    return lsp.Diagnostic(
        _range(document, span),
        message,
        severity=lsp.DiagnosticSeverity.Error,
        code=finding.code,
        source="typedtensor",
        related_information=[
            lsp.DiagnosticRelatedInformation(_location(document, at), text) for at, text in chain
        ],
    )


def _show(document: Document, earlier: Result) -> None:
    marks = document.result.marks
    found = [_diagnostic(document, span, finding) for (span, _), finding in sorted(marks.errors.items())]
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(document.uri, found, document.version)
    )
    for complaint in document.result.complaints:
        server.window_log_message(lsp.LogMessageParams(lsp.MessageType.Warning, complaint))
    # After an edit, the editor asks for hints by itself.
    workspace = server.client_capabilities.workspace
    can_refresh = workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support
    if can_refresh and marks.lines == earlier.marks.lines and marks.hints != earlier.marks.hints:
        server.workspace_inlay_hint_refresh(None)


def _roots() -> list[Path]:
    folders = [server.workspace.root_path, *map(to_fs_path, server.workspace.folders)]
    return roots_of(*filter(None, folders))


documents = Documents(_roots, _show)


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _edited(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    held = server.workspace.get_text_document(params.text_document.uri)
    documents.edit(params.text_document.uri, os.path.abspath(held.path), held.source, held.version)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: lsp.DidSaveTextDocumentParams) -> None:
    documents.note_saved(os.path.abspath(server.workspace.get_text_document(params.text_document.uri).path))


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    documents.close(params.text_document.uri)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_INLAY_HINT)
async def _hints(params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    if (marks := await documents.marks(params.text_document.uri)) is None:
        return []
    document, asked = documents.open[params.text_document.uri], params.range
    return [
        lsp.InlayHint(position, f": {text}", kind=lsp.InlayHintKind.Type)
        for span, text in sorted(marks.hints.items())
        if asked.start <= (position := _position(document, *span[3:])) <= asked.end
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    marks, line = await documents.marks(params.text_document.uri), params.position.line + 1
    if marks is None or line > len(marks.lines):
        return None
    document, text = documents.open[params.text_document.uri], marks.lines[line - 1]
    units = params.position.character - _margin(document, line)
    characters = sum(each <= units for each in accumulate(map(_units, text)))
    if (span := marks.hover_at(line, len(text[:characters].encode(errors="surrogatepass")))) is None:
        return None
    contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, f"```\n{marks.hovers[span]}\n```")
    return lsp.Hover(contents, _range(document, span))


def serve() -> int:
    # All that this loads stays for good, so the collector need not look through it after each edit.
    follow("start.py", "import torch\ntorch.nn.Linear(1, 1)")
    gc.freeze()
    server.start_io()
    return 0
