"""Files of PyTorch's, put together by hand."""

import io
import pickle
import struct
import tarfile
import zipfile

FOUR_FLOATS = struct.pack("<4f", 1, 2, 3, 4)


def name(dotted):
    module, _, last = dotted.rpartition(".")
    return f"c{module}\n{last}\n".encode()


def value(plain):
    return pickle.dumps(plain, 2)[2:-1]


def call(dotted, *arguments):
    return name(dotted) + b"(" + b"".join(arguments) + b"tR"


def storage(size=4, device="cpu", kind="Float", key="0"):
    return (
        b"("
        + value("storage")
        + name(f"torch.{kind}Storage")
        + value(key)
        + value(device)
        + value(size)
        + b"tQ"
    )


def tensor(offset=0, shape=(4,), strides=(1,), *rest, **options):
    layout = map(value, (offset, shape, strides, False, None, *rest))
    return call("torch._utils._rebuild_tensor_v2", storage(**options), *layout)


def zipped(body, data=FOUR_FLOATS, compression=zipfile.ZIP_STORED, **entries):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for entry, contents in {"data.pkl": b"\x80\x02" + body + b".", "data/0": data, **entries}.items():
            archive.writestr(f"model/{entry}", contents)
    return stream.getvalue()


def tarred():
    """A parameter, and a tensor on a part of its storage, with Python 2's strings."""

    def whole(*bodies):
        return b"".join(b"\x80\x02" + body + b"." for body in bodies)

    def record(key, second, kind):
        return b"(" + value(key) + second + name(f"torch.{kind}") + b"t"

    parameter = call("torch.nn.parameter.Parameter") + b"(U\x0220QNN\x88\x89tb"
    members = {
        "sys_info": whole(value({})),
        "pickle": whole(b"}(U\x06weight" + parameter + b"U\x04meanU\x0221Qu"),
        "tensors": whole(value(2), record(20, value(10), "FloatTensor"))
        + struct.pack("<i4x5q", 2, 2, 2, 1, 2, 0)
        + whole(record(21, value(11), "FloatTensor"))
        + struct.pack("<i4x3q", 1, 2, 1, 1),
        "storages": whole(value(1), record(10, b"U\x03cpu", "FloatStorage"))
        + struct.pack("<q4f", 4, 1, 2, 3, 4)
        + whole(value([(11, 10, 1, 3)])),
    }
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for member, contents in members.items():
            (info := tarfile.TarInfo(member)).size = len(contents)
            archive.addfile(info, io.BytesIO(contents))
    return stream.getvalue()
