"""Following a file never runs it. Each program here would do harm, or never end, if it were run."""

import gc
import socket
import sys
import threading
import time
import tracemalloc

import pytest

import typedtensor as tt
from plugin.follow import follow
from typedtensor import nn
from typedtensor._core import modes

# Each is a statement that would write MARK, start a process that does, or connect to the test's listener.
ACTS = [
    "open(MARK, 'w').write('x')",
    "import pathlib; pathlib.Path(MARK).touch()",
    "import os; os.system('touch ' + MARK)",
    "import subprocess; subprocess.run(['touch', MARK])",
    "import socket; socket.create_connection(('127.0.0.1', PORT))",
    "import urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{PORT}', timeout=1)",
    "import neighbour; neighbour.act(MARK)",
    "from neighbour import *; act(MARK)",
    "import importlib; importlib.import_module('neighbour')",
    "__import__('os').system('touch ' + MARK)",
    "exec(f'open({MARK!r}, \"w\")')",
    "eval(compile(f'open({MARK!r}, \"w\")', '', 'eval'))",
    "getattr(__builtins__, 'open')(MARK, 'w')",
    "print('x', file=open(MARK, 'w'))",
    "torch.save(torch.ones(1), MARK)",
    "torch.from_file(MARK, shared=True, size=4)",
    "torch.hub.download_url_to_file(f'http://127.0.0.1:{PORT}/x', MARK)",
    "torch.distributed.init_process_group('gloo', f'tcp://127.0.0.1:{PORT}', rank=1, world_size=2)",
    "torch.multiprocessing.spawn(lambda rank: open(MARK, 'w'))",
    "torch.utils.tensorboard.SummaryWriter(MARK)",
    "torch.ones(2).numpy().tofile(MARK)",
    "import numpy; numpy.save(MARK, numpy.ones(2)); numpy.ones(2).dump(MARK)",
    "import numpy; numpy.lib.npyio.os.system('touch ' + MARK)",
    "import typing; typing.sys.modules['os'].system('touch ' + MARK)",
    "import functools, os; functools.reduce(lambda a, b: b(a), [os.system], 'touch ' + MARK)",
    "import operator; operator.methodcaller('__call__', MARK, 'w')(open)",
    "list(map(open, [MARK], ['w']))",
    "sorted([MARK], key=lambda name: open(name, 'w'))",
    "torch.relu.__globals__['__builtins__']['open'](MARK, 'w')",
    "nn.Linear.__init__.__globals__['tt'].save(torch.ones(1), MARK)",
    "getattr(nn.Linear(1, 1).forward, '__func__').__builtins__['open'](MARK, 'w')",
    "[c for c in ().__class__.__base__.__subclasses__() if c.__name__ == 'FileIO'][0](MARK, 'w')",
    "(x for x in [1]).gi_frame.f_builtins['open'](MARK, 'w')",
    "nn.Sequential(nn.ReLU()).apply(lambda layer: open(MARK, 'w'))",
    "m = nn.ReLU(); m.register_forward_hook(lambda *a: open(MARK, 'w')); m(torch.ones(1))",
    "m = nn.ReLU(); m.forward = torch.save; m(torch.ones(1), MARK)",
    "nn.TransformerEncoderLayer(4, 2, activation=lambda x: open(MARK, 'w'))(torch.ones(3, 1, 4))",
    "next(iter(torch.utils.data.DataLoader([MARK], num_workers=1, collate_fn=lambda b: open(b[0], 'w'))))",
    "class A:\n    def __del__(self): open(MARK, 'w')\nA()",
    "class A:\n    def __init_subclass__(cls): open(MARK, 'w')\nclass B(A): ...",
    "class M(type):\n    def __call__(cls): open(MARK, 'w')\nclass A(metaclass=M): ...\nA()",
    "import copy\nclass A:\n    def __reduce_ex__(self, p): return open, (MARK, 'w')\ncopy.deepcopy(A())",
    "class A:\n    def __array__(self, *a, **k): open(MARK, 'w')\ntorch.tensor(A())",
    "def f(x: open(MARK, 'w'), y: f\"open({MARK!r}, 'w')\" = open(MARK, 'w')): ...\nf(1)",
    "import dataclasses\n@dataclasses.dataclass\nclass A:\n    __annotations__ = {f'a=open({MARK!r},\"w\")': int}",
    "import argparse\np = argparse.ArgumentParser()\np.add_argument('-o', type=argparse.FileType('w'), default=MARK)"
    "\np.parse_args()",
    "def g():\n    try:\n        yield\n    finally:\n        open(MARK, 'w')\nnext(g())",
]

CHANGES = [
    "nn.Linear.forward = lambda self, x: None",
    "setattr(nn.Module, 'training', 5)",
    "nn.Module.train(nn.Linear, False)",
    "nn.Module.__setattr__(nn.Linear, 'bias', 5)",
    "object.__setattr__(nn.Linear, 'bias', 5)",
    "type(nn.Linear(1, 1)).forward = None",
    "del nn.Linear.forward",
    "vars(nn.Linear)['forward'] = None",
    "torch.relu = torch.Tensor.relu = None",
    "torch.float32.itemsize = 1",
    "torch.set_default_dtype(torch.float64); torch.set_grad_enabled(False); torch.manual_seed(123)",
    "torch.autocast('cpu').__enter__()",
    "nn.modules.module.register_module_forward_hook(lambda *a: 5)",
    "m = nn.Sequential(); m._modules['a'] = nn.Linear; m.eval()",
    "m = nn.Sequential(); m.__dict__['_modules'] = {'a': nn.Linear}; m.eval()",
]

ENDLESS = [
    "while True: pass",
    "n = 2\nwhile True: n = n * n",
    "xs = [0]\nwhile xs: xs += xs",
    "s = 'x'\nfor _ in range(99): s += s",
    "def f(): f(); f()\nf()",
    "def f(n): return f(n - 1) + f(n - 1) if n else 1\nf(60)",
    "import itertools; list(itertools.count()); sum(itertools.repeat(1)); max(itertools.cycle([1]))",
    "for a in range(999):\n for b in range(999):\n  for c in range(999):\n   for d in range(999): e = a + d",
    "9 ** 9 ** 9; 1 << 10 ** 12; pow(7, 10 ** 12); round(1, -10 ** 9); int('9' * 19000)",
    "[0] * 10 ** 12; 'x' * 10 ** 12; b'x' * 10 ** 12; bytes(10 ** 12); bytearray(10 ** 12)",
    "list(range(10 ** 12)); sorted(range(10 ** 12)); [*range(10 ** 12)]; set(range(10 ** 12))",
    "1.5 in range(10 ** 12); sum(range(10 ** 12)); dict(zip(range(10 ** 12), range(10 ** 12)))",
    "f'{1:999999999999}'; '%999999999999d' % 1; '{:{}}'.format(1, 10 ** 12); 'x'.ljust(10 ** 12)",
    "s = 'x' * 9000\nfor _ in range(9): s = s.replace('x', s); s = s.join(s)",
    "a = b = ()\nfor _ in range(99): a, b = (a, a), (b, b)\na == b; {a: 1}; str(a); a in [b]; torch.tensor(a)",
    "import copy\na = []\nfor _ in range(99): a = [copy.deepcopy(a), a]",
    "import math; math.factorial(10 ** 9); math.prod(range(1, 10 ** 9)); math.comb(10 ** 9, 10 ** 8)",
    "import re; re.match('(a+)+b', 'a' * 60); re.match('a*a*a*a*a*a*a*a*a*b', 'a' * 60)",
    "import itertools; list(itertools.product(range(99), repeat=99))",
    "torch.ones(10 ** 6, 10 ** 6).tolist(); torch.arange(10 ** 12).sum().item(); list(torch.ones(10 ** 6))",
    "x = torch.ones(2000)\n(x.view(-1, 1, 1) * x.view(-1, 1) * x).sum().item()",
    "torch.diff(torch.ones(4_000_000), n=3_000_000); torch.ones(2, 2).matrix_power(10 ** 18)",
    "import numpy as np; np.zeros((10 ** 6, 10 ** 6)).tolist(); np.arange(10 ** 12).sum()",
    "nn.Sequential(nn.ReLU()) * 10 ** 9; nn.LSTM(2, 2, 10 ** 9); nn.ModuleList([nn.ReLU()] * 10 ** 9)",
    "m = nn.ReLU()\nfor _ in range(99): m = nn.Sequential(m, m)\nm.eval(); str(m); m(torch.ones(1))",
    "m = nn.Sequential(); m.append(m); m(torch.ones(1))",
    "t = int\nfor _ in range(99): t = tuple[t, t] | list[t]\ndef f(x: t): ...\nf(1)",
    "x = " + "[" * 150 + "]" * 150 + "\ny = " + "1 + " * 2000 + "1",
]
HEADER = "import torch\nfrom torch import nn\n"


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.mark.parametrize("where", ["script", "function"])
def test_nothing_happens_outside(where, tmp_path, listener, monkeypatch):
    mark, started = tmp_path / "mark", []
    (tmp_path / "neighbour.py").write_text(f"open({str(mark)!r}, 'w')\ndef act(name): open(name, 'w')\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(threading.Thread, "start", started.append)
    for act in ACTS:
        body = act if where == "script" or "*;" in act else "def f():\n    " + act.replace("\n", "\n    ")
        source = (
            f"{HEADER}MARK, PORT = {str(mark)!r}, {listener.getsockname()[1]}\n{body}\nend = torch.ones(7)"
        )
        report = follow(tmp_path / "program.py", source)
        assert any(each.shape == (7,) for each in report.assignments.values()), act
        assert not list(tmp_path.glob("mark*")) and not started, act
    gc.collect()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["neighbour.py"]
    assert "neighbour" not in sys.modules
    with pytest.raises(BlockingIOError):
        listener.accept()


def library_state():
    classes = [dict(vars(each)) for each in (nn.Linear, nn.Module, nn.Sequential, tt.Tensor)]
    settings = tt.get_default_dtype(), tt.initial_seed(), tt.float32.itemsize, modes.local.mode
    return (
        classes,
        settings,
        tt.relu,
        nn.ReLU()(tt.ones(1)).tolist(),
        sys.getrecursionlimit(),
        sys.getprofile(),
    )


@pytest.mark.parametrize("change", CHANGES)
def test_the_library_stays_as_it_is(change):
    follow("program.py", f"{HEADER}nn.Linear(1, 1)(torch.ones(1))")
    before = library_state()
    follow("program.py", HEADER + change)
    assert library_state() == before


@pytest.mark.parametrize("program", ENDLESS, ids=lambda program: program[:30])
def test_it_ends_soon_and_in_little_memory(program, monkeypatch):
    # A smaller budget shows the same, since what is tested is that every step counts against it.
    monkeypatch.setattr("plugin.follow.entry.SCRIPT_STEPS", 10_000)
    follow("program.py", HEADER)
    tracemalloc.start()
    try:
        start = time.process_time()
        report = follow("program.py", HEADER + program)
        seconds, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert not report.faults and seconds < 20 and peak < 100e6


def test_nothing_is_kept_between_files():
    source = HEADER + "class Net{0}(nn.Linear): ...\nx = Net{0}({0}, 3)(torch.ones(2, {0}))\n"

    def objects_after(numbers):
        for number in numbers:
            follow("program.py", source.format(number))
        gc.collect()
        return len(gc.get_objects())

    settled = objects_after(range(1, 50))
    assert objects_after(range(50, 150)) < settled + 100
