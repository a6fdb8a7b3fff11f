"""Read and write the files that people align, without losing depth, axes or metadata."""

from pycongeal.io._images import ImageSet, read_images
from pycongeal.io._point_set import PointSet
from pycongeal.io._points import read_points, write_points
from pycongeal.io._transforms import TransformSet, read_transforms

__all__ = [
    "ImageSet",
    "PointSet",
    "TransformSet",
    "read_images",
    "read_points",
    "read_transforms",
    "write_points",
]
