"""Trains a small convolutional network on scikit-learn's 8x8 digits.

    python examples/digits.py --checkpoint digits.safetensors

Stop it at any time and run the same command again: it goes on from the last whole epoch, and ends with
exactly the weights of a run that was never stopped.
"""

import argparse
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from sklearn.datasets import load_digits  # type: ignore[import-untyped]
from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

import typedtensor as tt
from typedtensor import FloatTensor2D, FloatTensor3D, LongTensor1D, nn
from typedtensor.nn import functional as F
from typedtensor.utils.data import DataLoader, TensorDataset

B = TypeVar("B")  # images in a batch

Images: TypeAlias = FloatTensor3D[B, Literal[8], Literal[8]]


@tt.checked
class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )
        # mypy works out what the convolutions leave, so a wrong 32 * 4 * 4 is an error.
        self.classifier = nn.Sequential(nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 4 * 4, 10))

    def forward(self, images: Images[B]) -> FloatTensor2D[B, Literal[10]]:
        return self.classifier(self.features(images.unsqueeze(1)))


@tt.checked
def learn(model: Network, optimizer: tt.optim.Optimizer, images: Images[B], labels: LongTensor1D[B]) -> float:
    """Takes one step, and returns the loss before it."""
    optimizer.zero_grad()
    loss = F.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    return loss.item()


@tt.checked
def accuracy(model: Network, images: Images[B], labels: LongTensor1D[B]) -> float:
    model.eval()
    with tt.no_grad():
        return (model(images).argmax(dim=1) == labels).float().mean().item()


def train(data: TensorDataset, epochs: int, checkpoint: Path | None, stop_after: int | None) -> Network:
    model = Network()
    optimizer = tt.optim.AdamW(model.parameters(), lr=5e-3)
    scheduler = tt.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=epochs)
    loader = DataLoader(data, batch_size=32, shuffle=True)

    done = 0
    if checkpoint and checkpoint.exists():
        saved = tt.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        scheduler.load_state_dict(saved["scheduler"])
        # Shuffling and dropout go on from where they were.
        tt.set_rng_state(saved["random"])
        done = saved["epochs"]

    last = epochs if stop_after is None else min(epochs, stop_after)
    with tqdm(range(done, last), initial=done, total=epochs, unit="epoch") as progress:
        for epoch in progress:
            losses = [learn(model, optimizer, images, labels) for images, labels in loader]
            scheduler.step()
            progress.set_postfix(loss=sum(losses) / len(losses))
            if checkpoint:
                state = {
                    "model": model.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "scheduler": scheduler.state_dict(),
                    "random": tt.get_rng_state(),
                    "epochs": epoch + 1,
                }
                tt.save(state, checkpoint)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a network to read handwritten digits.")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--checkpoint", type=Path, help="saved after each epoch, and resumed if it exists")
    parser.add_argument("--stop-after", type=int, metavar="EPOCH", help="stop early, to resume later")
    options = parser.parse_args()

    tt.manual_seed(0)
    digits = load_digits()
    images, labels = tt.FloatTensor3D(digits.images) / 16, tt.LongTensor1D(digits.target)
    order = tt.randperm(len(images))
    held_out, seen = order[:360], order[360:]

    data = TensorDataset(images[seen], labels[seen])
    model = train(data, options.epochs, options.checkpoint, options.stop_after)
    print(f"held-out accuracy: {accuracy(model, images[held_out], labels[held_out]):.1%}")


if __name__ == "__main__":
    main()
