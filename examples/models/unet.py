"""A U-Net that learns to find bright rectangles in noise.

Its depth is an argument, so the channels inside its loops are unknown to mypy. Each block is still checked
on its own, and at run time so is every call.
"""

from typing import Any, Generic, Literal

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor4D, LongTensor3D, Mul, nn
from typedtensor.nn import functional as F

B = TypeVar("B", default=Any)  # images in a batch
H = TypeVar("H", default=Any)  # height
W = TypeVar("W", default=Any)  # width
LowH = TypeVar("LowH", default=Any)  # the height one level down
LowW = TypeVar("LowW", default=Any)
In = TypeVar("In", default=Any)  # channels
Out = TypeVar("Out", default=Any)
C = TypeVar("C", default=Any)


@tt.checked
class DoubleConv(nn.Module, Generic[In, Out]):
    def __init__(self, inputs: Dim[In], outputs: Dim[Out]) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        )

    def forward(self, x: FloatTensor4D[B, In, H, W]) -> FloatTensor4D[B, Out, H, W]:
        return self.layers(x)


@tt.checked
class Up(nn.Module, Generic[Out]):
    def __init__(self, channels: Dim[Out]) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(2 * channels, channels, 2, stride=2)
        self.merge = DoubleConv(2 * channels, channels)

    def forward(
        self, x: FloatTensor4D[B, Mul[Literal[2], Out], LowH, LowW], skip: FloatTensor4D[B, Out, H, W]
    ) -> FloatTensor4D[B, Out, H, W]:
        x = self.enlarge(x)
        # Pooling drops the last row or column of an odd size.
        if x.shape[2:] != skip.shape[2:]:
            x = F.interpolate(x, size=skip.shape[2:])
        return self.merge(tt.cat([skip, x], dim=1))


@tt.checked
class UNet(nn.Module, Generic[In, Out, C]):
    def __init__(self, inputs: Dim[In], classes: Dim[Out], width: Dim[C], depth: int) -> None:
        super().__init__()
        self.stem = DoubleConv(inputs, width)
        self.head = nn.Conv2d(width, classes, 1)
        downs, ups = [], []
        for _ in range(depth):
            downs.append(DoubleConv(width, 2 * width))
            ups.append(Up(width))
            width *= 2
        self.downs = nn.ModuleList(downs)
        self.ups = nn.ModuleList(reversed(ups))

    def forward(self, x: FloatTensor4D[B, In, H, W]) -> FloatTensor4D[B, Out, H, W]:
        x = self.stem(x)
        skips = []
        for down in self.downs:
            skips.append(x)
            x = down(F.max_pool2d(x, 2))
        for up in self.ups:
            x = up(x, skips.pop())
        return self.head(x)


def rectangles(
    count: Dim[B], height: Dim[H], width: Dim[W]
) -> tuple[FloatTensor4D[B, Literal[3], H, W], LongTensor3D[B, H, W]]:
    """Noisy images, and for each pixel whether it is in the rectangle."""
    rows = (tt.arange(height) - tt.randint(height, (count, 1))).abs() < height / 3
    columns = (tt.arange(width) - tt.randint(width, (count, 1))).abs() < width / 3
    inside = rows.unsqueeze(2) & columns.unsqueeze(1)
    return tt.randn(count, 3, height, width) + inside.unsqueeze(1), inside.long()


def main(steps: int = 40) -> float:
    tt.manual_seed(0)
    model = UNet(inputs=3, classes=2, width=6, depth=2)
    optimizer = tt.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(steps):
        images, masks = rectangles(5, 14, 19)
        loss = F.cross_entropy(model(images), masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    images, masks = rectangles(17, 14, 19)
    return (model.eval()(images).argmax(dim=1) == masks).float().mean().item()


if __name__ == "__main__":
    print(f"pixels labelled correctly: {main():.1%}")
