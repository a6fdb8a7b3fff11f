"""New nibabel images, with headers that every tool reads the same way."""

from __future__ import annotations

from operator import methodcaller
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pycongeal._scans.deferred import Volumes
from pycongeal._scans.grid import Grid, is_nifti
from pycongeal._stream.lazy import Lazy, Stack, converted, mapped, stand_in

if TYPE_CHECKING:
    from nibabel.spatialimages import SpatialImage

NibabelImage: TypeAlias = "SpatialImage"

# What describes the acquisition's own grid, and is untrue of any other.
_SLICE_FIELDS = ("dim_info", "slice_code", "slice_start", "slice_end", "slice_duration")
_MGH_TYPES = ("uint8", "int16", "uint16", "int32", "float32")
_SPACE_BITS, _MILLIMETRES = 7, 2
_MAX_NIFTI1_LENGTH = 2**15 - 1


def new_image(
    stack: Stack, grid: Grid, model: Any = None, *, same_grid: bool = False
) -> NibabelImage:
    """Wrap the core's `stack` without a copy, in the format and with the metadata of `model`."""
    import nibabel

    classes: Any = nibabel
    is_mgh = isinstance(model, classes.MGHImage)
    if stack.dtype == bool:
        stack = mapped(stack, methodcaller("view", np.uint8))
    if is_mgh and stack.dtype.name not in _MGH_TYPES:
        stack = converted(stack, np.float32)
    voxels: Any = grid.from_stack(stand_in(stack))
    if voxels.shape[3] == 1:  # Keep as many trailing axes of length 1 as the model has.
        fewest = 2 if grid.shape[2] == 1 else 3
        ndim = fewest if model is None or model.shape[3:] > (1,) else max(fewest, model.ndim)
        voxels = voxels.reshape((*voxels.shape, 1, 1, 1)[:ndim], order="F")
    if isinstance(stack, Lazy):
        voxels = Volumes(stack, voxels.shape)

    if is_mgh:
        image = classes.MGHImage(voxels, grid.affine, model.header)
        image.set_data_dtype(voxels.dtype)
    else:
        keep = model is not None and is_nifti(model)
        kind = type(model) if keep else classes.Nifti1Image
        if max(voxels.shape) > _MAX_NIFTI1_LENGTH:
            kind = classes.Nifti2Image
        image = kind(
            voxels, grid.affine, None if model is None else model.header, dtype=voxels.dtype
        )
        _place(image.header, grid, same_grid)
    result: NibabelImage = image
    return result


def _place(header: Any, grid: Grid, same_grid: bool) -> None:
    if not same_grid:
        header.extensions.clear()  # AFNI's holds a second copy of the geometry.
        for field in _SLICE_FIELDS:
            header[field] = 0
    # A qform cannot hold a shear, and none is better than one that contradicts the sform.
    header.set_qform(grid.affine, 0 if grid.is_sheared else grid.code)
    header.set_sform(grid.affine, grid.code)
    if not header["xyzt_units"] & _SPACE_BITS:
        header["xyzt_units"] |= _MILLIMETRES
