"""torchvision's usual datasets and transforms, which tell a script's layers the size of their input."""

from typing import Any

import typedtensor as tt

from ..core.values import OPAQUE

# Nothing that is imported from the follower is followed, so this is unknown. Nothing is taken to be missing
# from a class that derives from it.
UNKNOWN: Any = OPAQUE


class Picture(UNKNOWN):  # type: ignore[misc]
    """A PIL image, as the bytes that it would become."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        self.pixels = tt.empty(channels, height, width, dtype=tt.uint8)


def _with_sides(image: Any, height: int, width: int) -> Any:
    if isinstance(image, Picture):
        return Picture(len(image.pixels), height, width)
    return image.new_empty((*image.shape[:-2], height, width)) if isinstance(image, tt.Tensor) else UNKNOWN


class Compose(UNKNOWN):  # type: ignore[misc]
    def __init__(self, transforms: Any) -> None:
        self.transforms = transforms

    def __call__(self, image: Any) -> Any:
        for transform in self.transforms:
            image = transform(image)
        return image


class Keeping(UNKNOWN):  # type: ignore[misc]
    """Any transform that changes neither the shape nor the dtype."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def __call__(self, image: Any) -> Any:
        return image


class ToTensor(Keeping):
    def __call__(self, image: Any) -> Any:
        return image.pixels.float() if isinstance(image, Picture) else UNKNOWN


class Crop(Keeping):
    def __init__(self, size: Any, *arguments: Any, **options: Any) -> None:
        self.size = size

    def __call__(self, image: Any) -> Any:
        sides = (self.size,) if isinstance(self.size, int) else self.size
        return _with_sides(image, int(sides[0]), int(sides[-1]))


class Resize(Crop):
    def __call__(self, image: Any) -> Any:
        if not isinstance(self.size, int) and len(self.size) == 2:
            return super().__call__(image)
        # One number is the shorter side.
        height, width = (image.pixels if isinstance(image, Picture) else image).shape[-2:]
        return super().__call__(image) if height == width else _with_sides(image, int(UNKNOWN), int(UNKNOWN))


class Grayscale(Keeping):
    def __init__(self, num_output_channels: int = 1) -> None:
        self.channels = num_output_channels

    def __call__(self, image: Any) -> Any:
        return Picture(self.channels, *image.pixels.shape[1:]) if isinstance(image, Picture) else UNKNOWN


class Pictures(UNKNOWN):  # type: ignore[misc]
    sizes: tuple[int, int, int]

    def __init__(
        self,
        root: Any,
        train: Any = True,
        transform: Any = None,
        target_transform: Any = None,
        *flags: Any,
        **options: Any,
    ) -> None:
        self.transform, self.target_transform = transform, target_transform

    def __getitem__(self, index: Any) -> Any:
        image, label = Picture(*self.sizes), int(UNKNOWN)
        return (
            image if self.transform is None else self.transform(image),
            label if self.target_transform is None else self.target_transform(label),
        )

    def __len__(self) -> int:
        return int(UNKNOWN)


class MNIST(Pictures):
    sizes = (1, 28, 28)


class CIFAR(Pictures):
    sizes = (3, 32, 32)


class ImageFolder(Pictures):
    def __init__(
        self, root: Any, transform: Any = None, target_transform: Any = None, *others: Any, **options: Any
    ) -> None:
        super().__init__(root, True, transform, target_transform)
        # Another loader may give any number of channels.
        self.sizes = (int(UNKNOWN) if others or "loader" in options else 3, int(UNKNOWN), int(UNKNOWN))
