"""ResNet-18, with the channels, height and width of every feature map in its types.

    python examples/resnet.py photo.jpg

It downloads timm/resnet18.a1_in1k (47 MB), unless --model names a folder. Without a photo, it classifies
one that comes with scikit-learn.
"""

import argparse
from importlib import resources
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias

import numpy as np
from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Add, ByteTensor3D, Dim, Div, FloatTensor2D, FloatTensor3D, FloatTensor4D, Mul, nn

B = TypeVar("B")  # images in a batch
H = TypeVar("H")  # height
W = TypeVar("W")  # width
C = TypeVar("C", default=Any)  # channels
K = TypeVar("K", default=Any)  # classes

RGB: TypeAlias = Literal[3]
# What a stride of 2 leaves of a size: half, rounded up.
Halved: TypeAlias = Div[Add[H, Literal[1]], Literal[2]]


@tt.checked
class Block(nn.Module, Generic[C]):
    """Two convolutions that keep the shape, so the input can be added to their result."""

    def __init__(self, channels: Dim[C]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)

    def forward(self, x: FloatTensor4D[B, C, H, W]) -> FloatTensor4D[B, C, H, W]:
        y = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(y)) + x).relu()


@tt.checked
class DownBlock(nn.Module, Generic[C]):
    """Doubles the channels and halves the picture, so the shortcut has to do the same."""

    def __init__(self, channels: Dim[C]) -> None:
        super().__init__()
        doubled = 2 * channels
        self.conv1 = nn.Conv2d(channels, doubled, 3, stride=2, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(doubled)
        self.conv2 = nn.Conv2d(doubled, doubled, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(doubled)
        self.downsample = nn.Sequential(
            nn.Conv2d(channels, doubled, 1, stride=2, bias=False), nn.BatchNorm2d(doubled)
        )

    def forward(
        self, x: FloatTensor4D[B, C, H, W]
    ) -> FloatTensor4D[B, Mul[Literal[2], C], Halved[H], Halved[W]]:
        y = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(y)) + self.downsample(x)).relu()


@tt.checked
class ResNet18(nn.Module, Generic[C, K]):
    def __init__(self, channels: Dim[C], classes: Dim[K]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, channels, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = nn.Sequential(Block(channels), Block(channels))
        self.layer2 = nn.Sequential(DownBlock(channels), Block(2 * channels))
        self.layer3 = nn.Sequential(DownBlock(2 * channels), Block(4 * channels))
        self.layer4 = nn.Sequential(DownBlock(4 * channels), Block(8 * channels))
        self.fc = nn.Linear(8 * channels, classes)

    def forward(self, images: FloatTensor4D[B, RGB, H, W]) -> FloatTensor2D[B, K]:
        stem = self.maxpool(self.bn1(self.conv1(images)).relu())
        features = self.layer4(self.layer3(self.layer2(self.layer1(stem))))
        return self.fc(features.mean(dim=(2, 3)))


@tt.checked
def normalize(pixels: ByteTensor3D[H, W, RGB]) -> FloatTensor3D[RGB, H, W]:
    """Puts the channels first, and scales them as in training."""
    mean, deviation = tt.tensor([0.485, 0.456, 0.406]), tt.tensor([0.229, 0.224, 0.225])
    return ((pixels / 255 - mean) / deviation).permute(2, 0, 1)


def load(source: str) -> ResNet18[Literal[64], Literal[1000]]:
    """The model in a folder, or on Hugging Face."""
    if Path(source).is_dir():
        path = Path(source, "model.safetensors")
    else:
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(source, "model.safetensors"))
    model = ResNet18(channels=64, classes=1000)
    model.load_state_dict(tt.load(path))
    return model.eval()


def read_photo(path: str) -> ByteTensor3D[Literal[224], Literal[224], RGB]:
    from PIL import Image, ImageOps

    with Image.open(path) as photo:
        square = ImageOps.fit(photo.convert("RGB"), (224, 224))
    return tt.check(tt.tensor(np.asarray(square)), ByteTensor3D[Literal[224], Literal[224], RGB])


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints a photo's five likeliest ImageNet classes.")
    parser.add_argument("photo", nargs="?")
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="a Hugging Face name or a folder")
    options = parser.parse_args()

    pixels = read_photo(options.photo or str(resources.files("sklearn.datasets.images") / "china.jpg"))
    with tt.no_grad():
        logits = load(options.model)(normalize(pixels)[None])
    best = logits[0].softmax(dim=0).topk(5)
    for label, probability in zip(best.indices.tolist(), best.values.tolist()):
        print(f"class {label:3}  {probability:6.1%}")


if __name__ == "__main__":
    main()
