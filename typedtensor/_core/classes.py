"""The tensor classes by name. Its stub spells them out."""

from .hierarchy import CLASSES

globals().update(CLASSES)
