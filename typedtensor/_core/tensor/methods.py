"""The base that operator declarations put their methods on. Its stub lists them."""


class Methods:
    __slots__ = ()
