"""Gives each of the project's modules a hidden function, since mypy has no hook for a whole file.

The function calls itself, and the hook of that call reports the follower's findings. Its return type holds a
hash of the module's text, so an edit to a body changes the module's interface, which is what mypy's cache
and its daemon watch.
"""

from __future__ import annotations

import gc
import hashlib
import os
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import Final, cast

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.modulefinder import BuildSource, get_search_dirs
from mypy.options import Options
from mypy.plugin import AnalyzeTypeContext
from mypy.semanal import SemanticAnalyzer
from mypy.server.trigger import make_trigger
from mypy.typeanal import TypeAnalyser
from mypy.types import CallableType, LiteralType, Type, get_proper_type
from mypy.util import correct_relative_import

from .. import names
from ..translate import symbols
from ..translate.signatures import declared_type
from ..translate.writing import literal
from .type_analysis import analysed

NAME: Final = "__typedtensor__"
# mypy analyses this type in every module before anything else, for `__name__`.
OPENING_TYPE: Final = "builtins.str"
_TENSOR_LIBRARIES = frozenset(("typedtensor", "torch"))
_USES_TENSORS = "tensors "


def text_of(file: nodes.MypyFile, options: Options) -> str:
    shadows = {os.path.abspath(real): shadow for real, shadow in options.shadow_file or ()}
    path = shadows.get(os.path.abspath(file.path), file.path)
    if not os.path.exists(path):
        # No hook is handed the program of `mypy -c`.
        given = (each for each in gc.get_objects() if type(each) is BuildSource)
        return next((each.text for each in given if each.module == file.fullname and each.text), "")
    with tokenize.open(path) as source:
        return source.read()


def _imported(file: nodes.MypyFile) -> Iterator[str]:
    """Every name that an import in the file may load as a module."""
    for statement in file.imports:
        if statement.is_unreachable:
            continue
        if isinstance(statement, nodes.Import):
            paths = [path for path, _ in statement.ids]
        else:
            assert isinstance(statement, (nodes.ImportFrom, nodes.ImportAll))
            owner, _ = correct_relative_import(
                file.fullname, statement.relative, statement.id, file.is_package_init_file()
            )
            paths = [owner, *(f"{owner}.{name}" for name, _ in getattr(statement, "names", ()))]
        for parts in (path.split(".") for path in paths):
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _is_projects(file: nodes.MypyFile, options: Options) -> bool:
    if file.is_stub or names.is_library(file.fullname) or os.path.isdir(file.path):
        return False
    _, installed = get_search_dirs(options.python_executable)
    return not any(map(Path(file.path).absolute().is_relative_to, installed))


def of(file: nodes.MypyFile) -> nodes.FuncDef | None:
    symbol = file.names.get(NAME)
    return symbol.node if symbol and isinstance(symbol.node, nodes.FuncDef) else None


def uses_tensors(file: nodes.MypyFile) -> bool:
    """Whether a module of the project imports a tensor library, by itself or through another."""
    signature = get_proper_type(declared_type(of(file)))
    mark = get_proper_type(signature.ret_type) if isinstance(signature, CallableType) else None
    return isinstance(mark, LiteralType) and str(mark.value).startswith(_USES_TENSORS)


def _reaches_tensors(file: nodes.MypyFile, options: Options) -> bool:
    waiting, seen = [file], {file.fullname}
    while waiting:
        for name in set(_imported(waiting.pop())) - seen:
            seen.add(name)
            module = symbols.module(name)
            if name in _TENSOR_LIBRARIES or (module and uses_tensors(module)):
                return True
            # A module in the same cycle of imports may not have its marker yet.
            if module and not of(module) and _is_projects(module, options):
                waiting.append(module)
    return False


def _add(analyser: SemanticAnalyzer, file: nodes.MypyFile) -> None:
    imported, own = set(_imported(file)), make_trigger(f"{file.fullname}.{NAME}")
    library = symbols.module("typedtensor")
    # From its cache, mypy loads a submodule without the package if it needs only that.
    has_part = any(symbols.module(name) for name in imported if names.is_library(name))
    if "typedtensor" in imported and not (library.is_stub if library else has_part):
        message = (
            "mypy does not see typedtensor's stubs, so no shape would be checked; "
            "install typedtensor where mypy looks for packages, and do not skip it with follow_imports"
        )
        analyser.fail(message, file.imports[0], blocker=True)
    for name in imported:
        analyser.add_plugin_dependency(make_trigger(f"{name}.{NAME}"), own)
    # The daemon analyses a tree again.
    if any(isinstance(each, nodes.FuncDef) and each.name == NAME for each in file.defs[:1]):
        return
    digest = hashlib.sha256(text_of(file, analyser.options).encode(errors="replace")).hexdigest()
    mark = literal(_USES_TENSORS * _reaches_tensors(file, analyser.options) + digest)
    body = nodes.Block([nodes.ReturnStmt(nodes.CallExpr(nodes.NameExpr(NAME), [], [], []))])
    signature = CallableType([], [], [], mark, symbols.instance("builtins.function"))
    file.defs.insert(0, nodes.FuncDef(NAME, [], body, signature))


def opening(hook: AnalyzeTypeContext) -> Type:
    analyser, written = cast(TypeAnalyser, hook.api), hook.type
    file, info = analyser.cur_mod_node, symbols.find(OPENING_TYPE)
    if written.line < 0 and "__name__" not in file.names and _is_projects(file, analyser.options):
        _add(cast(SemanticAnalyzer, analyser.api), file)
    assert isinstance(info, nodes.TypeInfo)
    return analysed(info, hook)


def check_again(checker: TypeChecker) -> None:
    """Has mypy check the marker in its next pass over the file."""
    marker = of(checker.tree)
    if marker and not any(each.node is marker for each in checker.deferred_nodes):
        checker.defer_node(marker, None)
