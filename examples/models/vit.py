"""A Vision Transformer that learns which of an image's rows of patches is bright."""

from typing import Any, Generic, Literal

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, FloatTensor3D, FloatTensor4D, LongTensor1D, nn
from typedtensor.nn import functional as F

B = TypeVar("B", default=Any)  # images in a batch
T = TypeVar("T", default=Any)  # patches, and one for the class
C = TypeVar("C", default=Any)  # channels
H = TypeVar("H", default=Any)  # height
W = TypeVar("W", default=Any)  # width
D = TypeVar("D", default=Any)  # features of a patch
K = TypeVar("K", default=Any)  # classes
Heads = TypeVar("Heads", default=Any)

PATCH = 4


@tt.checked
class Attention(nn.Module, Generic[D, Heads]):
    def __init__(self, dim: Dim[D], heads: Dim[Heads]) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (dim // heads) ** -0.5
        self.qkv = nn.Linear(dim, dim * 3, bias=False)
        self.project = nn.Linear(dim, dim)

    def forward(self, x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
        b, t, d = x.shape
        qkv = self.qkv(x).reshape(b, t, 3, self.heads, d // self.heads).permute(2, 0, 3, 1, 4)
        q, k, v = qkv.unbind(0)
        weights = (q @ k.transpose(-2, -1) * self.scale).softmax(dim=-1)
        return self.project((weights @ v).transpose(1, 2).reshape(b, t, d))


@tt.checked
class Block(nn.Module, Generic[D, Heads]):
    def __init__(self, dim: Dim[D], heads: Dim[Heads]) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.attention = Attention(dim, heads)
        self.mlp = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, 2 * dim), nn.GELU(), nn.Linear(2 * dim, dim)
        )

    def forward(self, x: FloatTensor3D[B, T, D]) -> FloatTensor3D[B, T, D]:
        x = x + self.attention(self.norm(x))
        return x + self.mlp(x)


@tt.checked
class ViT(nn.Module, Generic[C, H, W, D, K, Heads]):
    def __init__(
        self,
        channels: Dim[C],
        height: Dim[H],
        width: Dim[W],
        dim: Dim[D],
        classes: Dim[K],
        heads: Dim[Heads],
        depth: int,
    ) -> None:
        super().__init__()
        patches = (height // PATCH) * (width // PATCH)
        self.embed = nn.Conv2d(channels, dim, PATCH, stride=PATCH)
        self.class_token = nn.Parameter(tt.zeros(1, 1, dim))
        self.positions = nn.Parameter(tt.randn(1, patches + 1, dim) * 0.5)
        self.blocks = nn.Sequential(*[Block(dim, heads) for _ in range(depth)])
        self.head = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, classes))

    def forward(self, images: FloatTensor4D[B, C, H, W], pool: bool = False) -> FloatTensor2D[B, K]:
        x = self.embed(images).flatten(2).transpose(1, 2)
        x = tt.cat([self.class_token.expand(x.size(0), -1, -1), x], dim=1)
        x = self.blocks(x + self.positions)
        return self.head(x[:, 1:].mean(dim=1) if pool else x[:, 0])


def stripes(count: Dim[B]) -> tuple[FloatTensor4D[B, Literal[3], Literal[20], Literal[8]], LongTensor1D[B]]:
    labels = tt.randint(5, (count,))
    bright = tt.arange(20) // PATCH == labels.unsqueeze(1)
    return tt.randn(count, 3, 20, 8) + bright.view(count, 1, 20, 1), labels


def main(steps: int = 150) -> float:
    tt.manual_seed(0)
    model = ViT(channels=3, height=20, width=8, dim=14, classes=5, heads=2, depth=2)
    optimizer = tt.optim.AdamW(model.parameters(), lr=0.005)
    for _ in range(steps):
        images, labels = stripes(32)
        loss = F.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    images, labels = stripes(100)
    return (model(images).argmax(dim=1) == labels).float().mean().item()


if __name__ == "__main__":
    print(f"images classified correctly: {main():.1%}")
