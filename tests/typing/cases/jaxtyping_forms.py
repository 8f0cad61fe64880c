"""jaxtyping's annotations mean what they do at run time, on PyTorch's tensors and on ours."""

from typing import TypeAlias

import jaxtyping as jt
import numpy as np
import torch
from jaxtyping import Bool, Float, Float32, Int, Shaped, jaxtyped
from jaxtyping import Float64 as Double
from torch import Tensor, nn

import typedtensor as tt

Image: TypeAlias = Float[Tensor, "channels height width"]


@jaxtyped(typechecker=None)
def project(x: Float[Tensor, "*batch d"], w: Float[Tensor, " d h"]) -> Float[Tensor, "*batch h"]:
    x @ w.T  # error: tensor-shape: matmul: [*batch, d] @ [h, d]: d does not match h
    return x @ w


def halves(x: Float32[Tensor, "rows=n 2*d"], scale: jt.Float32[Tensor, ""]) -> Float[Tensor, "n+1 d"]:
    left = x.chunk(2, 1)[0] * scale  # is: FloatTensor2D[n, d]
    return left  # error: return-value


def masked(x: Float[Tensor, "b t d"], mask: Bool[Tensor, "#b t"] | None, _: Shaped[Tensor, "_ ... _last"]) -> None:
    if mask is not None:
        x.masked_fill(mask[..., None], 0)
        x.masked_fill(mask[:, None], 0)  # error: tensor-shape


def grey(image: Image) -> Float[Tensor, "height width"]:
    return (image * torch.tensor([0.3, 0.6, 0.1]).view(3, 1, 1)).sum(0)


def several(images: Float[Image, "n"]) -> Float[Tensor, "n height width"]:
    return images.mean(0)  # error: return-value


def table(count: int, x: Float[Tensor, "{count}"]) -> Float[Tensor, "{count} {count}+1"]:
    return x[:, None].expand(count, count + 1)


def lookup(ids: Int[Tensor, "n"], rows: Double[Tensor, "v d"], array: Float[np.ndarray, "n"]) -> Int[Tensor, "n d"]:
    return rows[ids]  # error: return-value


def calls() -> None:
    _ = project(torch.ones(2, 3, 4), torch.ones(4, 5))  # is: FloatTensor3D[2, 3, 5]
    masked(torch.ones(2, 3, 3), torch.ones(1, 3).bool(), torch.ones(1, 2))
    project(torch.ones(2, 4), torch.ones(3, 5))  # error: tensor-shape
    project(torch.ones(2, 4).long(), torch.ones(4, 5))  # error: tensor-dtype
    masked(torch.ones(2, 3, 3), None, torch.ones(1))  # error: tensor-shape
    table(3, torch.ones(4))  # error: tensor-shape


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self, d_model: int, d_hidden: int) -> None:
        super().__init__()
        self.width = d_hidden
        self.up = nn.Linear(d_model, d_hidden)
        self.down = nn.Linear(d_hidden, d_model)

    def forward(self, x: Float[Tensor, "b d_model"]) -> Float[Tensor, "b {self.width}"]:
        return self.up(x)

    def too_far(self, x: Float[Tensor, "b features"]) -> Float[Tensor, "b {self.width}"]:
        return self.down(self.up(x))  # error: return-value

    def wrong_layer(self, x: Float[Tensor, "b d_model"]) -> None:
        self.down(x)  # error: tensor-shape


def on_ours(x: Float[tt.Tensor, "n d"]) -> Float[tt.Tensor, "n n"]:
    x @ x  # error: tensor-shape
    return x @ x.T


def akin(x: Float[Tensor, "b pos"], keys: Float[Tensor, "b key_pos"], queries: Float[Tensor, "b query_pos"]) -> None:
    x + keys
    keys + queries  # error: tensor-shape


def fixed_length(x: Float[Tensor, "b seq"], y: Float[Tensor, "b pixels"]) -> None:
    y @ torch.ones(784)
    x @ torch.ones(128)  # error: tensor-shape


def not_jaxtypings_syntax(x: Float[Tensor, "(b t) d"], y: Float[Tensor, "b, d"]) -> None:
    torch.mm(x, y)
