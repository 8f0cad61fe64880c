"""Brings into the site the files outside `docs/` that its pages link to, so that a link works in both."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
_LINK_TARGET = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def _in_site(path: Path) -> str:
    relative = path.relative_to(ROOT).as_posix()
    if relative.startswith("docs/"):
        return relative.removeprefix("docs/")
    return "index.md" if relative == "README.md" else relative.removesuffix(".md") + ".md"


def _as_markdown(path: Path) -> str:
    title = f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        held = sorted(each.name for each in path.iterdir() if each.is_file())
        return title + "".join(f"- [`{name}`]({name})\n" for name in held if not name.startswith("."))
    text = path.read_text("utf-8")
    return text if path.suffix == ".md" else f"{title}````{path.suffix[1:]}\n{text}````\n"


def on_files(files: Files, config: MkDocsConfig) -> None:
    seen: set[Path] = set()

    def link(source: Path, target: str) -> str:
        path = ((source if source.is_dir() else source.parent) / target).resolve()
        if not (path.exists() and path.is_relative_to(ROOT)):
            # MkDocs reports it.
            return target
        if path.suffix == ".md" or not path.is_relative_to(ROOT / "docs"):
            add(path)
        return posixpath.relpath(_in_site(path), posixpath.dirname(_in_site(source)) or ".")

    def add(path: Path) -> None:
        if path in seen:
            return
        seen.add(path)
        text = _as_markdown(path)
        if path.suffix == ".md" or path.is_dir():
            text = _LINK_TARGET.sub(lambda found: link(path, found[0]), text)
        if page := files.get_file_from_path(_in_site(path)):
            page.content_string = text
        else:
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, _in_site(path), content=text, inclusion=unlisted))

    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        add(path)
