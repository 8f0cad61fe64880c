"""A plugin that cannot do its job says so, and never lets mypy print only "Success"."""

import subprocess
import sys
import tomllib

import pytest

from plugin.startup import NEWEST_MYPY, OLDEST_MYPY
from tests.typing.running import CACHE, ROOT, environment, parse, revealed, run_mypy, write_config

PROGRAM = """\
import typedtensor as tt
tt.ones(3, 3).tril() + 1  # type: ignore
reveal_type(tt.ones(2, 2).tril())
"""
FAIL = """
def fail(*arguments, **options):
    raise ZeroDivisionError("a planted fault")
"""
IN_A_RULE = """
import typedtensor as tt
operator = tt.Tensor.{}._entry_point.operator
operator.converters
operator.definition = fail
"""
IN_A_HOOK = "import typedtensor.mypy.hooks.operators as operators; operators.method_call = fail"
IN_THE_FOLLOWER = "import typedtensor.mypy.hooks.findings as findings; findings.follow = fail"


def mypy_after(damage, folder, *options, debug=""):
    launcher = f"{FAIL}\n{damage}\nfrom mypy.__main__ import console_entry; console_entry()"
    options = ["--config-file", write_config(folder), "--cache-dir", CACHE, *options]
    return subprocess.run(
        [sys.executable, "-c", launcher, *options, "-c", PROGRAM],
        cwd=folder,
        env=environment() | {"TYPEDTENSOR_DEBUG": debug},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("damage", "type"),
    [
        (IN_A_RULE.format("tril"), "AnyTensor"),
        (f"{IN_A_HOOK}\n{IN_THE_FOLLOWER}", "AnyTensor"),
        (IN_THE_FOLLOWER, "FloatTensor2D[2, 2]"),
    ],
    ids=["rule", "hook", "follower"],
)
def test_a_fault_gives_an_unknown_and_one_note(damage, type, tmp_path):
    done = mypy_after(damage, tmp_path)
    messages = parse(done.stdout)
    [note] = [each for each in messages if "a planted fault" in each.text]
    assert done.returncode == 0 and "Please report it" in note.text
    assert [revealed(each) for each in messages if each is not note] == [type]


def test_a_fault_stops_mypy_when_debugging(tmp_path):
    done = mypy_after(IN_A_RULE.format("tril"), tmp_path, "--show-traceback", debug="1")
    assert done.returncode == 2 and "a planted fault" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (IN_A_RULE.format("matmul"), "failed its check at start-up with ZeroDivisionError"),
        ("import mypy.main, mypy.typeops; del mypy.typeops.tuple_fallback", "start-up with ImportError"),
    ],
    ids=["rule", "mypy's internals"],
)
def test_a_failed_check_at_start_up_stops_mypy_with_one_line(damage, words, tmp_path):
    done = mypy_after(damage, tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("version", ["1.19.1", "2.6.0+dev.1a2b", "3.0"])
def test_an_unsupported_mypy_is_stopped_with_one_line(version, capsys):
    from typedtensor.mypy import plugin

    with pytest.raises(SystemExit, match="2"):
        plugin(version)
    [line] = capsys.readouterr().err.splitlines()
    assert f"works with mypy 2.0 to 2.5, not {version}" in line


def test_the_supported_versions_are_those_that_the_extra_installs():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras["mypy"] == ["mypy>={}.{},<{}.{}".format(*OLDEST_MYPY, NEWEST_MYPY[0], NEWEST_MYPY[1] + 1)]


def test_mypy_stops_if_it_does_not_see_the_stubs(tmp_path):
    config = tmp_path / "skipping.ini"
    skip = "[mypy-typedtensor.*]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    config.write_text(f"[mypy]\nplugins = typedtensor.mypy\n{skip}")
    done = mypy_after("", tmp_path, "--config-file", config, "--cache-dir", f"{CACHE}-blind")
    [message] = parse(done.stdout)
    assert done.returncode == 2 and "does not see typedtensor's stubs" in message.text


def test_a_cached_run_that_loads_only_a_submodule_still_sees_the_stubs(tmp_path):
    for edit in ("", "x = 1\n"):
        (tmp_path / "program.py").write_text(f"from typedtensor._backends.precision import Precision\n{edit}")
        assert run_mypy(tmp_path, ["program.py"]) == []
