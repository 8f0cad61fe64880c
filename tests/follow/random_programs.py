"""Writes programs of ints, lists, dicts and objects, in which some values come from out of sight."""

import random
import textwrap

INTS, LISTS = ("a", "b", "c", "box.n", "Box.shared", "table['k']"), ("xs", "ys", "box.items")
HEADER = """\
import functools, itertools, copy, contextlib
import typedtensor as tt
from outside import secret, scramble, later, fails

class Box:
    shared = 2
    def __init__(self):
        self.n, self.items = 3, [1, 2]
    def bump(self, by=1):
        self.n += by
        return self.n
    @property
    def twice(self):
        return 2 * self.n

def counter(start):
    def step(by=1):
        nonlocal start
        start += by
        return start
    return step

def evens(limit):
    n = 0
    while n < limit:
        yield n
        n += 2

@contextlib.contextmanager
def raised(held):
    held.n += 10
    try:
        yield held.n
    finally:
        held.n -= 9

a, b, c, xs, ys, table, box, tick = 1, 2, 3, [4, 5, 6], [7], {'k': 8}, Box(), counter(5)
"""


class Outside:
    """The module that the follower cannot see."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def secret(self):
        return self.random.randrange(4)

    def scramble(self, held):
        if isinstance(held, list):
            held.insert(0, self.secret())
        elif isinstance(held, dict):
            held["k"] = self.secret()
        else:
            held.n = self.secret()

    def later(self, function):
        for _ in range(self.secret()):
            function()

    def fails(self):
        if self.secret() < 2:
            raise ValueError


class Writer:
    def __init__(self, seed, has_unknowns):
        self.random, self.has_unknowns, self.count = random.Random(seed), has_unknowns, 0

    def pick(self, known, unknown=()):
        return self.random.choice([*known, *unknown] if self.has_unknowns else known)

    def filled(self, template, depth):
        """Each `$i` becomes an int, `$l` a list, `$t` a test, and `$I` and `$L` a place that holds one."""
        makers = {
            "i": lambda: self.number(depth - 1),
            "l": lambda: self.sequence(depth - 1),
            "t": lambda: self.test(depth - 1),
            "I": lambda: self.pick(INTS),
            "L": lambda: self.pick(LISTS),
        }
        first, *others = template.split("$")
        return first + "".join(makers[each[0]]() + each[1:] for each in others)

    def number(self, depth):
        if depth <= 0:
            return self.pick([*INTS, *INTS, "0", "1", "2", "5", "box.twice"], ["secret()", "int(secret())"])
        forms = """($i + $i); ($i - $i); ($i * $i % 11); ($i // 2); len($l); sum($l); max($l, default=1)
            min($i, $i); ($i if $t else $i); ($i or $i); ($i and $i); [*$l, 3][0]; [9, *$l][-1]; tick(); box.bump()
            (lambda v, w=2: v + w)($i); abs($i); next(iter($l), 4); table.get('j', $i); int($t); $l.count(1)
            functools.reduce(lambda v, w: v - w, $l, 0); functools.partial(box.bump, by=2)(); len(table)
            getattr(box, 'extra', 7); int(f'{a}'); divmod($i, 3)[1]; $i; $i; $i"""
        return self.filled(self.pick(_split(forms)), depth)

    def sequence(self, depth):
        if depth <= 0:
            return self.pick([*LISTS, "[1, 2]", "[]"])
        forms = """[$i, $i]; ($l + $l)[:6]; $l[1:]; $l[::-1]; [v + $i for v in $l[:]]; sorted($l); ([$i] * ($i % 3))
            [v for v in $l[:] if v % 2 == $i % 2]; list(range($i % 4)); list(evens($i % 6)); copy.copy($l); $l; $l
            [v * w % 5 for v, w in zip($l, $l)]; [v + w for v, w in enumerate($l)]; list(map(abs, $l))
            list(itertools.islice(itertools.count($i), 3)); list(itertools.accumulate($l)); list(table.values())
            list(itertools.chain($l, $l))[:5]; copy.deepcopy(box).items; list(reversed($l)); ($l if $t else $l)"""
        return self.filled(self.pick(_split(forms)), depth)

    def test(self, depth):
        forms = (
            "($i < $i); ($i == $i); ($i in $l); (not $l); ($l == $l); (0 <= $i < 4); any(v > 3 for v in $l)"
        )
        more = "; ($t and $t); ($t or $t); ($L is $L); ('j' in table); hasattr(box, 'extra')" * (depth > 0)
        return self.filled(self.pick(_split(forms + more), ["(secret() > 1)"] * 3), depth)

    def block(self, depth, exits=()):
        return "\n".join(self.statement(depth, exits) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth, exits=()):
        if depth <= 0 or self.random.random() < 0.55:
            forms = """$I = $i; $I = $i; $I += $i % 7; $L = $l; $L.append($i); $L += $l[:2]; $I, $I = $i, $i
                $L.insert(0, $i); $L[:1] = [$i, 2]; del $L[:1]; $L.reverse(); $L.sort(); $I, *ys = [$i, *$l]
                table['j'] = $i; table.pop('j', None); box.extra = $i; table.update(k=$i); $L = $L; $L.clear()
                box = copy.copy(box); setattr(box, 'n', $i); vars(box)['n'] = $i; (c := $i)"""
            unknown = "scramble($L); scramble(table); scramble(box); later(tick); later(box.bump)"
            leaving = [f"if $t: {each}" for each in exits] * 4
            return self.filled(self.pick(_split(forms) + leaving, _split(unknown)), 2)
        self.count += 1
        name, looping = f"v{self.count}", (*exits, "break", "continue")
        inner = {"B": exits, "O": looping, "F": ("return $i",), "R": (*exits, "raise ValueError")}
        template = self.pick(
            [
                "if $t:\n@B",
                "if $t:\n@B\nelse:\n@B",
                f"for {name} in $l[:4]:\n    a = {name}\n@O",
                f"for {name} in range($i % 5):\n@O\nelse:\n@B",
                f"for {name} in evens(5):\n    b += {name}\n@O",
                f"{name} = 0\nwhile {name} < $i % 4:\n    {name} += 1\n@O",
                "try:\n@R\nexcept ValueError:\n@B\nelse:\n@B",
                "try:\n    $I = $l[$i % 4]\n@B\nexcept IndexError:\n@B",
                "try:\n@B\nfinally:\n    $I = $i",
                "with contextlib.suppress(ValueError):\n@R",
                "with raised(box) as b:\n@B",
                f"match $l:\n    case []:\n@@B\n    case [1, *{name}] | [_, 2, *{name}]:\n@@B\n    case _:\n@@B",
                f"def {name}():\n    global a, b, c, xs, ys, box\n@F\n    return $i\nc = {name}()",
            ],
            [
                "try:\n@B\n    fails()\n@B\nexcept ValueError:\n@B",
                f"for {name} in range(secret()):\n@O",
                f"def {name}():\n    global a, b, c, xs, ys, box\n@F\nlater({name})",
            ],
        )
        lines = [
            textwrap.indent(self.block(depth - 1, inner[line[-1]]), "    " * line.count("@"))
            if line.startswith("@")
            else self.filled(line, 2)
            for line in template.split("\n")
        ]
        return "\n".join(lines)


def _split(forms):
    return [each.strip() for line in forms.split("\n") for each in line.split(";")]


def program(seed, has_unknowns):
    """It ends by making, for each of its numbers, a tensor whose size shows that number."""
    writer = Writer(seed, has_unknowns)
    body = [writer.statement(2) for _ in range(5)]
    shown = [*INTS, "tick()", *(form.format(each) for each in LISTS for form in ("len({})", "[*{}, 0][0]"))]
    ends = [f"shown{place} = tt.empty({each} % 1009)" for place, each in enumerate(shown)]
    return HEADER + "\n".join(body + ends) + "\n"
