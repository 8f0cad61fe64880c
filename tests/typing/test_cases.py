"""Each file in cases/ is a user's program, with what mypy must say in its comments.

`# is: TYPE` gives the type of an assignment's value, and `# error: CODE[: TEXT]` a line that must be
reported. Nothing else may be reported.
"""

import re
from pathlib import Path

import pytest

from .running import check_sources, revealed

CASES = sorted((Path(__file__).parent / "cases").glob("*.py"))


def with_reveals(source):
    return re.sub(r"^(\s*[\w.]+ [-+*/]?= )(.*?)  # is: .*$", r"\1reveal_type(\2)", source, flags=re.MULTILINE)


def expectations(source):
    lines = enumerate(source.splitlines(), 1)
    return {
        number: found.groups()
        for number, line in lines
        if (found := re.search(r"  # (is|error): (.*)", line))
    }


def check_cases(folder, *options, **settings):
    sources = {case.stem: with_reveals(case.read_text()) for case in CASES}
    return check_sources(folder, sources, "--strict", *options, **settings)


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    return check_cases(tmp_path_factory.mktemp("cases"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_mypy_says_what_the_comments_say(case, messages):
    expected = expectations(case.read_text())
    said = {}
    for message in (each for each in messages if each.file == case.name):
        if message.severity == "error":
            full = f"{message.code}: {message.text}"
            wanted = expected.get(message.line, ("", ""))[1]
            said[message.line] = ("error", message.code if wanted == message.code else full)
        elif message.text.startswith("Revealed"):
            said.setdefault(message.line, ("is", revealed(message)))
    assert expected
    lines = sorted(said.keys() | expected.keys())
    wrong = [
        f"{case.name}:{n}: {said.get(n)}, not {expected.get(n)}"
        for n in lines
        if said.get(n) != expected.get(n)
    ]
    assert not wrong, "\n".join(wrong)
