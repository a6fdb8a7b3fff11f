"""Read and write the files that people align, without losing depth, axes or metadata."""

from pycongeal.io._images import ImageSet, read_images
from pycongeal.io._transforms import TransformSet, read_transforms

__all__ = ["ImageSet", "TransformSet", "read_images", "read_transforms"]
