"""Read and write the files that people align, without losing depth, axes or metadata."""

from typing import TYPE_CHECKING

from pycongeal._exports import export as _export

if TYPE_CHECKING:
    from pycongeal.io._images import ImageSet as ImageSet
    from pycongeal.io._images import read_images as read_images
    from pycongeal.io._point_set import PointSet as PointSet
    from pycongeal.io._points import read_points as read_points
    from pycongeal.io._points import write_points as write_points
    from pycongeal.io._transforms import TransformSet as TransformSet
    from pycongeal.io._transforms import read_transforms as read_transforms

_export(
    __name__,
    {
        "_images": ["ImageSet", "read_images"],
        "_point_set": ["PointSet"],
        "_points": ["read_points", "write_points"],
        "_transforms": ["TransformSet", "read_transforms"],
    },
)
