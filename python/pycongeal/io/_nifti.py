"""NIfTI, Analyze and MGH files: finding them, and reading and writing their voxels."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pycongeal._scans.deferred import Volumes
from pycongeal._storage import StrPath
from pycongeal.io import _images
from pycongeal.io._file import naming_faults
from pycongeal.io._paths import find_files, format_suffix
from pycongeal.io._scan_voxels import GZIP_LEVEL, write_series

SUFFIXES = _images.SCAN_SUFFIXES

_DICOM_SUFFIXES = (".dcm", ".ima", ".dicom")
# How many entries of a folder and its subfolders are looked at for DICOM.
_DICOM_LOOKS = 50


def find_scans(paths: Sequence[StrPath]) -> list[Path]:
    """Return the scans that `paths` name or hold; none if they are mostly other images."""
    found, _ = find_files(paths, (*SUFFIXES, *_images.SUFFIXES))
    named = {*map(Path, paths)}
    # Either half of a pair stands for it.
    scans = [path for path in found if format_suffix(path) in SUFFIXES or _is_lone_img(path, named)]
    others = [path for path in found if format_suffix(path) not in (*SUFFIXES, ".img")]
    if not scans and not any(format_suffix(path) in _images.SUFFIXES for path in others):
        for path in named:
            _refuse_dicom(path)
    if len(others) > len(scans) and named.isdisjoint(scans):
        return []
    if scans and (stray := next((path for path in others if path in named), None)):
        _refuse_dicom(stray)
        raise ValueError(
            f"{scans[0]} is a scan but {stray} is not ({' '.join(SUFFIXES)}); scans lie in world "
            "millimetres and other images do not, so one call cannot mix them"
        )
    return scans


def _is_lone_img(path: Path, named: set[Path]) -> bool:
    return path.suffix.lower() == ".img" and path.with_suffix(".hdr") not in named


def _refuse_dicom(path: Path) -> None:
    for file in islice(path.rglob("*"), _DICOM_LOOKS) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                has_mark = stream.read(132)[128:] == b"DICM"
            if has_mark or file.suffix.lower() in _DICOM_SUFFIXES:
                raise ValueError(
                    f"{path} {'holds' if path.is_dir() else 'is'} DICOM, which is not read; "
                    "convert it to NIfTI first: dcm2niix -z y -o OUT_FOLDER DICOM_FOLDER"
                )


def load(path: StrPath) -> Any:
    """Read a file's header."""
    import nibabel

    with naming_faults(Path(path)):
        return nibabel.loadsave.load(os.fspath(path))


def save(path: Path, image: Any, scaling: tuple[float, float] = (1, 0)) -> None:
    """Write an image in the format that `path` names, keeping a source file's slope if it can."""
    import nibabel

    series = isinstance(image.dataobj, Volumes) and len(image.dataobj.stack) > 1
    if series and format_suffix(path) in (".nii", ".nii.gz"):
        write_series(path, image, image.dataobj.stack, scaling)
        return
    slope, inter = scaling
    voxels, dtype = np.asarray(image.dataobj), image.get_data_dtype()
    if isinstance(image.dataobj, Volumes):  # So that they are worked out once.
        image = type(image)(voxels, image.affine, image.header)
    if slope != 1 and not inter and dtype.kind in "iu":
        # nibabel would choose a new slope and intercept, and zero would no longer be zero.
        stored, limits = np.rint(voxels / slope), np.iinfo(dtype)
        if limits.min <= stored.min() and stored.max() <= limits.max:
            image = type(image)(stored.astype(dtype), image.affine, image.header)
            image.header.set_slope_inter(slope, 0)
    if format_suffix(path) in (".nii.gz", ".mgz"):
        import imagecodecs

        path.write_bytes(imagecodecs.gzip_encode(image.to_bytes(), level=GZIP_LEVEL))
    else:
        nibabel.loadsave.save(image, path)
