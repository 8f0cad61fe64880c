"""How well are published models followed? `python -m tests.follow.published FOLDER [--root DIR]`

Each file in FOLDER is an unannotated PyTorch model, with lines at its end that build and call it. This runs
the files and their mutants with PyTorch, so give it only files that you trust. What the runs show is kept
beside them, so that measuring again only follows.
"""

import argparse
import ast
import contextlib
import hashlib
import io
import json
import multiprocessing
import random
import sys
import tokenize
import warnings
from collections import Counter
from pathlib import Path

from plugin.abstract.values import TensorValue
from plugin.follow import Guide, follow

SECONDS = 10
OPERATORS = {"+": "-", "-": "+", "*": "+", "//": "*", "@": "*", "==": "!=", "True": "False", "False": "True"}
NAMES = {"cat": "stack", "stack": "cat", "unsqueeze": "squeeze", "squeeze": "unsqueeze", "float": "long"}


class _Noting(ast.NodeTransformer):
    """Follows each assignment with a call that notes what it assigned."""

    def after(self, node):
        targets = getattr(node, "targets", None) or [node.target] * (node.value is not None)
        names = [each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
        text = [f"note_('{n.lineno}:{n.col_offset}', {n.id})" for n in names if isinstance(n.ctx, ast.Store)]
        added = ast.parse("\n".join(text)).body
        for each in (part for statement in added for part in ast.walk(statement)):
            ast.copy_location(each, node)
        return [node, *added]

    visit_Assign = visit_AugAssign = visit_AnnAssign = after


def execute(source, path, traced=False):
    """The lines that ran, and the first shape of each assignment of a tensor to a variable."""
    import torch

    tree, shapes, lines = ast.parse(source), {}, set()

    def note(place, value):
        if isinstance(value, torch.Tensor):
            shapes.setdefault(place, list(value.shape))

    def trace(frame, event, argument):
        if frame.f_code.co_filename == str(path):
            lines.add(frame.f_lineno)
            return trace
        return None

    module = sys.modules["published"] = type(sys)("published")
    vars(module).update(note_=note, __file__=str(path))
    code = compile(_Noting().visit(tree) if traced else tree, str(path), "exec", dont_inherit=True)
    sys.settrace(trace if traced else None)
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            exec(code, vars(module))
    finally:
        sys.settrace(None)
    return lines, shapes


def _send_outcome(source, path, traced, pipe):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            pipe.send(execute(source, path, traced))
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}".splitlines()[0][:120])


def outcome_of(source, path, traced=False):
    """What `execute` gives, or the text of what it raises. Each run has a process of its own."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_send_outcome, args=(source, path, traced, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(SECONDS) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def _other_variables(tree):
    """For each place where a function reads a variable of its own, the others that it has by then."""
    others = {}
    for function in (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)):
        names = [each for each in ast.walk(function) if isinstance(each, ast.Name)]
        stores = sorted((each for each in names if isinstance(each.ctx, ast.Store)), key=lambda n: -n.lineno)
        bound = {each.id: each.lineno for each in stores} | {each.arg: 0 for each in function.args.args}
        bound.pop("self", None)
        for each in names:
            if isinstance(each.ctx, ast.Load) and each.id in bound:
                earlier = [name for name, line in bound.items() if name != each.id and line < each.lineno]
                others[each.lineno, each.col_offset] = earlier
    return others


def mutations(source, lines):
    """Each change of one token on a line that runs: a number, an operator, a flag, a function, a variable."""
    tree = ast.parse(source)
    others, choose = _other_variables(tree), random.Random(0).choice
    imports = {each.lineno for each in ast.walk(tree) if isinstance(each, (ast.Import, ast.ImportFrom))}
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        is_attribute = token.line[: token.start[1]].endswith(".")
        if token.start[0] in lines and token.start[0] not in imports:
            if token.type == tokenize.NUMBER and token.string.isdigit():
                yield *token.start, token.string, str(int(token.string) + 1)
            elif token.string in OPERATORS or (token.string in NAMES and is_attribute):
                yield *token.start, token.string, (OPERATORS | NAMES)[token.string]
            elif token.type == tokenize.NAME and others.get(token.start):
                yield *token.start, token.string, choose(others[token.start])


def mutated(source, line, column, old, new):
    lines = source.splitlines(keepends=True)
    lines[line - 1] = lines[line - 1][:column] + new + lines[line - 1][column + len(old) :]
    return "".join(lines)


def runs_of(path, count):
    """The true shapes, and up to `count` mutants that fail, drawn with a fixed seed."""
    source, kept = path.read_text("utf-8"), path.with_suffix(".json")
    key = hashlib.sha256(f"{count} {source}".encode()).hexdigest()
    if kept.exists() and (runs := json.loads(kept.read_text()))["key"] == key:
        return runs
    # What it imports is loaded once, and not in each process.
    imports = [each for each in ast.parse(source).body if isinstance(each, (ast.Import, ast.ImportFrom))]
    exec(compile(ast.Module(imports, []), str(path), "exec"), {})
    if not isinstance(outcome := outcome_of(source, path, traced=True), tuple):
        sys.exit(f"{path.name} does not run: {outcome}")
    lines, shapes = outcome
    changes, failing = list(mutations(source, lines)), []
    random.Random(0).shuffle(changes)
    for change in changes:
        if len(failing) < count:
            failure = outcome_of(mutated(source, *change), path)
            if isinstance(failure, str) and not failure.startswith("SyntaxError"):
                failing.append([change, failure])
    kept.write_text(json.dumps(runs := {"key": key, "shapes": shapes, "mutants": failing}))
    return runs


class _ScriptOnly(Guide):
    """Finds most mutants at a fraction of the cost."""

    def starts_at(self, function):
        return False


def measure(path, roots, count):
    runs, source, tally = runs_of(path, count), path.read_text("utf-8"), Counter()
    report = follow(path, roots=roots)
    for each in report.findings:
        print(f"FALSE ALARM {path.name}:{each.span.line}: {each.message}")
    followed = {f"{span.line}:{span.column}": value for span, value in report.assignments.items()}
    for place, shape in runs["shapes"].items():
        value = followed.get(place)
        is_known = isinstance(value, TensorValue) and all(type(size) is int for size in value.shape)
        if is_known and list(value.shape) != shape:
            print(f"WRONG {path.name}:{place}: {list(value.shape)} for {shape}")
        tally.update(assignments=1, known=is_known and list(value.shape) == shape)
    for change, failure in runs["mutants"]:
        text = mutated(source, *change)
        found = follow(path, text, roots, guide=_ScriptOnly()).findings or follow(path, text, roots).findings
        is_caught = bool(found) and not report.findings
        if not is_caught:
            print(f"missed {path.name}:{change[0]}: {change[2]} -> {change[3]}: {failure}")
        tally.update(mutants=1, caught=is_caught)
    tally.update(files=1, alarms=bool(report.findings))
    return tally


def summary(tally):
    def share(part, whole):
        return f"{tally[part]} of {tally[whole]} {whole} ({tally[part] / max(tally[whole], 1):.1%})"

    alarms = f"false alarms in {tally['alarms']} of {tally['files']} files"
    return f"knows {share('known', 'assignments')}, reports {share('caught', 'mutants')}; {alarms}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*", help="only files with one of these in their name")
    parser.add_argument("--root", action="append", default=[], help="where the files' packages are")
    parser.add_argument("--mutants", type=int, default=12, help="how many that fail, for each file")
    options = parser.parse_args()
    sys.path += options.root
    total = Counter()
    for path in sorted(options.folder.resolve().glob("*.py")):
        if any(word in path.stem for word in options.words or [""]):
            total += (tally := measure(path, options.root, options.mutants))
            print(f"{path.name}: {summary(tally)}", flush=True)
    print(summary(total))


if __name__ == "__main__":
    main()
