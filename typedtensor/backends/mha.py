"""The switch for PyTorch's second implementation of transformers. Here there is one."""

_switches = {"fastpath": True}


def get_fastpath_enabled() -> bool:
    return _switches["fastpath"]


def set_fastpath_enabled(value: bool) -> None:
    _switches["fastpath"] = value
