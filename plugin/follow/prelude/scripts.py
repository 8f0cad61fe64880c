"""What scripts are made of: options with their defaults, and progress bars."""

from types import SimpleNamespace
from typing import Any

from ..core.values import OPAQUE

# Nothing that is imported from the follower is followed, so this is unknown.
UNKNOWN: Any = OPAQUE
_ABSENT = (None,)
_FLAGS = {"store_true": False, "store_false": True}


class ArgumentParser:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.defaults: Any = (
            UNKNOWN if options.keys() and ("parents" in options or "argument_default" in options) else {}
        )

    def add_argument(self, *names: str, default: Any = _ABSENT, **options: Any) -> Any:
        spelt = ([each for each in names if each.startswith("--")] or names)[0]
        name = options.get("dest", spelt.lstrip("-").replace("-", "_"))
        convert: Any = options.get("type")
        action: Any = options.get("action")
        is_optional = spelt.startswith("-") or options.get("nargs") in ("?", "*")
        if options.get("required") or not is_optional or (default is _ABSENT and action not in _FLAGS):
            # The program has no value of its own for it, so the user gives one or it goes unused.
            is_number = (convert is int or convert is float) and "nargs" not in options and action is None
            value = (
                convert(UNKNOWN) if is_number and (options.get("required") or not is_optional) else UNKNOWN
            )
        elif default is _ABSENT:
            value = _FLAGS[action]
        else:
            value = convert(default) if convert is not None and isinstance(default, str) else default
        self.defaults.setdefault(name, value)
        return UNKNOWN

    def add_argument_group(self, *arguments: Any, **options: Any) -> Any:
        return self

    add_mutually_exclusive_group = add_argument_group

    def add_subparsers(self, **options: Any) -> Any:
        self.defaults = UNKNOWN
        return UNKNOWN

    def set_defaults(self, **defaults: Any) -> None:
        self.defaults.update(defaults)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        return UNKNOWN(namespace) if args or namespace is not None else SimpleNamespace(**self.defaults)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        return self.parse_args(args, namespace), UNKNOWN

    def error(self, *message: Any) -> None:
        raise SystemExit

    exit = error

    def __getattr__(self, name: str) -> Any:
        return UNKNOWN


class tqdm:
    def __init__(self, iterable: Any = None, *arguments: Any, **options: Any) -> None:
        self.iterable = iterable

    def __iter__(self) -> Any:
        return iter(self.iterable)

    def __len__(self) -> int:
        return len(self.iterable)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return UNKNOWN


def trange(*bounds: int, **options: Any) -> Any:
    return tqdm(range(*bounds))


def cli(settings: Any, **options: Any) -> Any:
    """tyro's, with the defaults of a dataclass."""
    return settings() if isinstance(settings, type) and not options else UNKNOWN(settings)
