"""How to call and compare the few operators for which the plain way does not work. One module per family."""

import importlib
import pkgutil

# By OpInfo name, `call(library, input, *args, **kwargs)`: where a sample is not the public call.
CALLS = {}
# By OpInfo name, `canonical(library, result, sample_arguments)`: what two correct results have in common,
# where the result is not unique, such as the signs of singular vectors. It runs in both libraries.
CANONICAL = {}


def _registering(table):
    def for_names(*names):
        def register(function):
            table.update(dict.fromkeys(names, function))
            return function

        return register

    return for_names


called_as = _registering(CALLS)
compared_as = _registering(CANONICAL)

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
