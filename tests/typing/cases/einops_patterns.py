from typing import Literal, TypeVar

from einops import einsum, rearrange, reduce, repeat

from typedtensor import Dim, FloatTensor2D, FloatTensor3D, FloatTensor4D, Mul

B = TypeVar("B")
T = TypeVar("T")
D = TypeVar("D")
H = TypeVar("H")


def heads(x: FloatTensor3D[B, T, D], n: Dim[H], plain: int, pattern: str) -> FloatTensor3D[B, T, D]:
    split = rearrange(x, "b t (h d) -> b h t d", h=n)  # is: FloatTensor4D[B, H, T, Div[D, H]]
    _ = rearrange(x, "b t (h d) -> b h t d", h=plain)  # is: FloatTensor4D[B, Unknown, T, Unknown]
    _ = rearrange([x, x], "n ... d -> ... (n d)")  # is: FloatTensor3D[B, T, Mul[2, D]]
    _ = reduce(x, "b t d -> b d", "mean")  # is: FloatTensor2D[B, D]
    _ = repeat(x[0, 0], "d -> b 1 d", b=len(x))  # is: FloatTensor3D[B, 1, D]
    _ = einsum(x, x, "b i d, b j d -> b i j")  # is: FloatTensor3D[B, T, T]
    _ = rearrange(x, pattern)  # is: AnyTensor
    rearrange(x, "b d -> d b")  # error: tensor-shape
    return rearrange(split, "b h t d -> b t (h d)")


def patches(x: FloatTensor4D[B, Literal[3], Literal[8], Literal[8]]) -> FloatTensor2D[Mul[Literal[4], B], Literal[48]]:
    rearrange(x, "b c (h p) w -> b c h p w", p=3)  # error: tensor-shape
    return rearrange(x, "b c (h p) (w q) -> (b h w) (p q c)", p=4, q=4)
