"""A conditional GAN that learns to draw the stripe it is asked for."""

from typing import Any, Generic, Literal, TypeAlias

from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor0D, FloatTensor1D, FloatTensor2D, FloatTensor4D, LongTensor1D, nn
from typedtensor.nn import functional as F

B = TypeVar("B")  # images in a batch
Z = TypeVar("Z", default=Any)  # features of the noise
C = TypeVar("C", default=Any)  # channels inside a network

CLASSES = 3
Images: TypeAlias = FloatTensor4D[B, Literal[1], Literal[12], Literal[8]]


@tt.checked
class Generator(nn.Module, Generic[Z, C]):
    def __init__(self, noise: Dim[Z], channels: Dim[C]) -> None:
        super().__init__()
        self.channels = channels
        self.project = nn.Linear(noise + CLASSES, channels * 6 * 4)
        self.draw = nn.Sequential(
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.ConvTranspose2d(channels, 1, 4, stride=2, padding=1),
            nn.Tanh(),
        )

    def forward(self, noise: FloatTensor2D[B, Z], labels: LongTensor1D[B]) -> Images[B]:
        x = tt.cat([noise, F.one_hot(labels, CLASSES).float()], dim=1)
        return self.draw(self.project(x).view(-1, self.channels, 6, 4))


@tt.checked
class Discriminator(nn.Module, Generic[C]):
    def __init__(self, channels: Dim[C]) -> None:
        super().__init__()
        self.embed = nn.Embedding(CLASSES, 12 * 8)
        self.judge = nn.Sequential(
            nn.Conv2d(2, channels, 4, stride=2, padding=1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(channels, 2 * channels, 4, stride=2, padding=1),
            nn.LeakyReLU(0.2),
            nn.Flatten(),
            nn.Linear(2 * channels * 3 * 2, 1),
        )

    def forward(self, images: Images[B], labels: LongTensor1D[B]) -> FloatTensor1D[B]:
        hint = self.embed(labels).view_as(images)
        return self.judge(tt.cat([images, hint], dim=1)).squeeze(1)


def initialize(module: nn.Module) -> None:
    if isinstance(module, (nn.Conv2d, nn.ConvTranspose2d)):
        nn.init.normal_(module.weight, std=0.1)


def stripes(labels: LongTensor1D[B]) -> Images[B]:
    rows = F.one_hot(labels, CLASSES).repeat_interleave(4, dim=1).float()
    return (rows * 1.6 - 0.8)[:, None, :, None] + 0.1 * tt.randn(len(labels), 1, 12, 8)


def surprise(logits: FloatTensor1D[B], real: bool) -> FloatTensor0D:
    return F.binary_cross_entropy_with_logits(logits, tt.ones_like(logits) if real else tt.zeros_like(logits))


def step(optimizer: tt.optim.Optimizer, loss: FloatTensor0D) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def main(steps: int = 200) -> float:
    tt.manual_seed(0)
    generator, discriminator = Generator(noise=7, channels=10), Discriminator(channels=9)
    optimizers = []
    for network in (generator, discriminator):
        network.apply(initialize)
        optimizers.append(tt.optim.Adam(network.parameters(), lr=0.004, betas=(0.5, 0.999)))

    for _ in range(steps):
        labels = tt.randint(CLASSES, (16,))
        fakes = generator(tt.randn(16, 7), labels)
        on_real, on_fake = discriminator(stripes(labels), labels), discriminator(fakes.detach(), labels)
        step(optimizers[1], surprise(on_real, real=True) + surprise(on_fake, real=False))
        step(optimizers[0], surprise(discriminator(fakes, labels), real=True))

    labels = tt.randint(CLASSES, (50,))
    return (generator(tt.randn(50, 7), labels).sign() == stripes(labels).sign()).float().mean().item()


if __name__ == "__main__":
    print(f"pixels on the right side of grey: {main():.1%}")
