from mypy.plugin import Plugin


class TypedTensorPlugin(Plugin):
    pass
