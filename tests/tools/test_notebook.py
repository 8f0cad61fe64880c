"""`%load_ext typedtensor`, in a real kernel and in a shell of this process."""

import re
import sys

import pytest

from tests.optional import require
from tests.typing.running import environment

MODEL = """\
class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(width), nn.Linear(width, 2 * width)
    @torch.no_grad()
    def forward(self, x, scale=SCALE):
        return F.gelu(self.mix(self.norm(x))) * scale
model = nn.Sequential(Block(int(open("width").read())), nn.Dropout())
x = torch.ones(eval("5, 4"))
"""


def imports(library):
    require(library, "to check its live values")
    return (
        f"import {library} as torch\nfrom {library} import nn\nimport {library}.nn.functional as F\nSCALE = 2"
    )


def plain(text):
    return re.sub(r"\033\[\d+m", "", text)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Runs a cell, and gives what came of it in order."""
    require("ipykernel", "to run a kernel")
    from jupyter_client import KernelManager

    folder = tmp_path_factory.mktemp("kernel")
    (folder / "width").write_text("4")
    manager = KernelManager(connection_file=str(folder / "kernel.json"))
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(cwd=folder, env=environment() | {"IPYTHONDIR": str(folder)})
    client = manager.client()

    def run(cell):
        messages = []
        client.execute_interactive(cell, output_hook=messages.append, timeout=300)
        held = [each["content"] for each in messages if each["msg_type"] in ("stream", "error")]
        return plain("".join(each.get("text") or "raised" for each in held))

    try:
        client.start_channels()
        client.wait_for_ready(300)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("library", ["typedtensor", "torch"])
def test_in_a_real_kernel(kernel, library):
    assert (
        kernel(f"%load_ext typedtensor\n{imports(library)}") == kernel(MODEL) == kernel("y = model(x)") == ""
    )
    first, source, *notes, last = kernel("z = 1\nmodel(y)").splitlines()
    assert re.fullmatch(r"typedtensor: line 2: .*8.*4.*\[tensor-shape\]", first)
    assert source.strip() == "model(y)" and re.fullmatch(r" +At In\[\d+\], line 7", notes[0])
    assert last == "raised"
    assert kernel("%%shapes\nz = model(x).T") == "float32[8, 5] 1 | z = model(x).T\n" + kernel(
        "assert z == 1"
    )
    assert kernel("%unload_ext typedtensor") == "" and kernel("model(y)") == "raised"


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Runs cells, and gives what the last printed."""
    require("IPython", "to run cells")
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TYPEDTENSOR_DEBUG", "1")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    made = InteractiveShell.instance(
        ipython_dir=str(tmp_path), config=Config(HistoryManager=Config(enabled=False))
    )

    def run(*cells):
        for cell in cells:
            capsys.readouterr()
            made.run_cell(cell, store_history=True).raise_error()
        return plain("".join(capsys.readouterr()))

    run("%load_ext typedtensor")
    yield run
    made.cleanup()
    InteractiveShell.clear_instance()


LAYERS = {
    "nn.Conv2d(3, 5, 3, stride=2, padding=1, padding_mode='reflect')": "image",
    "nn.Conv2d(3, 5, 3, padding='same')": "image",
    "nn.Sequential(nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(48, 2))": "image",
    "nn.Sequential(nn.ConvTranspose2d(3, 4, 2), nn.GroupNorm(2, 4), nn.AdaptiveAvgPool2d(1))": "image",
    "nn.Sequential(nn.Upsample(scale_factor=2), nn.InstanceNorm2d(3), nn.AvgPool2d(2), nn.PReLU())": "image",
    "nn.Sequential(nn.Embedding(9, 8), nn.RMSNorm(8), nn.GELU(), nn.Softmax(-1))": "ids",
    "nn.LSTM(8, 3, 2, bidirectional=True, batch_first=True)": "steps",
    "nn.GRU(8, 3)": "steps",
    "nn.MultiheadAttention(8, 2)": "steps, steps, steps",
    "nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 4, batch_first=True), 2)": "steps",
    "nn.CrossEntropyLoss(reduction='none')": "steps.mT, ids",
    "nn.Linear(8, 2).double()": "steps.double()",
}


@pytest.mark.parametrize("library", ["typedtensor", "torch"])
def test_live_layers_give_the_shapes_that_they_really_do(shell, library):
    inputs = "image, steps, ids = torch.ones(2, 3, 8, 8), torch.ones(2, 6, 8), torch.ones(2, 6).long()"
    shell(imports(library), inputs)
    for layer, arguments in LAYERS.items():
        call = f"y = layer({arguments})" + "[0]" * bool(re.search("LSTM|GRU|Multihead", layer))
        assert shell(f"layer = {layer}", call) == ""
        real = shell("print(str(y.dtype).split('.')[1] + str(list(y.shape)))").strip()
        assert shell(f"%%shapes\n{call}") == f"{real} 1 | {call}\n", layer


@pytest.mark.parametrize(
    ("earlier", "expression", "label"),
    [
        ("import numpy as np; a = np.zeros((2, 3))", "torch.from_numpy(a)", "float64[2, 3]"),
        (
            "held = {'a': [torch.ones(2), 3]}; held['a'].append(held)",
            "held['a'][0].repeat(held['a'][1])",
            "float32[6]",
        ),
        (
            "import argparse; o = argparse.Namespace(n=4, kind=torch.int8)",
            "torch.ones(o.n, dtype=o.kind)",
            "int8[4]",
        ),
        ("def maker(n):\n  return lambda: torch.ones(n, SCALE)\nf = maker(3)", "f()", "float32[3, 2]"),
        ("v = torch.ones(1)\ndef grow():\n  global v\n  v = torch.ones(7)", "[grow(), v][1]", "float32[7]"),
        (
            "from typedtensor import stack; size = torch.ones(2, 3).shape",
            "stack([torch.ones(size)])",
            "float32[1, 2, 3]",
        ),
        (
            "class A(nn.Linear):\n  @property\n  def n(self): return 2\n"
            "  def forward(self, x): return super().forward(x).repeat(self.n)\na = A(1, 4)",
            "a(torch.ones(1)) + A(1, 4)(torch.ones(1))",
            "float32[8]",
        ),
        (
            "from examples.gpt2 import GPT2, Config; m = GPT2(Config(11, 9, 8, 2, 2))",
            "m(torch.ones(2, 5).long())",
            "float32[2, 5, 11]",
        ),
        ("m = nn.Linear(2, 2); m.register_forward_hook(lambda *a: a[2][0])", "m(torch.ones(2))", ""),
        ("@torch.autocast('cpu')\ndef f(a): return a @ a", "f(torch.eye(2))", ""),
    ],
)
def test_what_is_known_of_earlier_cells(shell, earlier, expression, label):
    shown = shell(imports("typedtensor"), earlier, f"%%shapes\ny = {expression}")
    assert shown.partition("1 |")[0].strip() == label and "tensor-shape" not in shown


WATCHFUL = """\
calls = []
def spy(name, result=None):
    return lambda *arguments, **options: calls.append(name) or result
SPIES = {name: spy(name) for name in "__eq__ __bool__ __len__ __iter__ __repr__ __getattribute__".split()}
Meta = type("Meta", (type,), {"__eq__": spy("eq"), "__hash__": spy("hash", 1), "__getattr__": spy("meta")})
class Layer(nn.Module):
    shape = property(spy("property"))
    def forward(self, x):
        calls.append("forward")
        return x
class Wrapped(torch.Tensor):
    __torch_function__ = classmethod(spy("function"))
things = [type("A", (), SPIES)(), Meta("B", (), {})(), type("C", (list,), SPIES)(), Layer()]
things += [type("D", (), {"__class__": property(spy("class")), "__dict__": property(spy("dict"))})()]
things += [torch.ones(2).as_subclass(Wrapped), Meta("E", (), {}), (calls.append("next") for _ in "a")]
calls.clear()
"""


@pytest.mark.parametrize("library", ["typedtensor", "torch"])
def test_no_object_of_the_users_is_called_or_changed(shell, library):
    cell = "%%shapes\nfor each in things:\n  each.shape, each(torch.ones(2)), len(each)\nthings.clear()"
    assert "failed" not in shell(imports(library), WATCHFUL, cell)
    assert shell("print(calls, len(things))") == "[] 8\n"


def test_a_long_check_gives_way_and_says_so(shell, monkeypatch):
    monkeypatch.setattr("typedtensor.mypy.notebook.extension.MAX_SECONDS", 0)
    printed = shell("for i in range(3):\n" + "  j = i + 1\n" * 500 + "print('ran')")
    assert printed == "ran\ntypedtensor: only part of this cell was checked in 0 seconds\n"
