"""ITK's and FSL's transform files, against SimpleITK and nitransforms."""

import struct

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycongeal as pc
from heads import GRIDS, POINTS, pose, scan, voxels
from pycongeal import Transform

sitk = pytest.importorskip("SimpleITK")

AFFINE = pose(1, 14) @ Transform.linear([[1.1, 0.05, 0], [0, 0.9, 0.02], [0, 0, 1]])
FLAT = Transform.translation((3, -2)) @ Transform.rotation(11) @ Transform.scaling((1.1, 0.9))
IMAGES = [scan(where=where) for where in GRIDS[:3]]
TEXT = """#Insight Transform File V1.0
#Transform 0
Transform: AffineTransform_float_3_3
Parameters: 2 0 0 0 1 0 0 0 1 4 5 6
FixedParameters: 10 0 0
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["t.tfm", "t.txt", "t.mat"])
@pytest.mark.parametrize("transform", [AFFINE, FLAT], ids=["3-D", "2-D"])
def test_simpleitk_resamples_to_the_same_voxels(name, transform):
    source, target = IMAGES[1:]
    if transform.ndim == 2:
        source = nib.Nifti1Image(voxels(IMAGES[0])[:, :, 15], IMAGES[0].affine)
        target = nib.Nifti1Image(np.zeros((50, 40), "f4"), GRIDS[0][1][:, [1, 0, 2, 3]])
    nib.save(source, "source.nii")
    nib.save(pc.warp(source, transform, like=target), "ours.nii")
    transform.save(name)
    ours = sitk.ReadImage("ours.nii")
    theirs = sitk.Resample(sitk.ReadImage("source.nii"), ours, sitk.ReadTransform(name))
    assert sitk.GetArrayFromImage(ours).max() > 100
    assert_allclose(sitk.GetArrayFromImage(ours), sitk.GetArrayFromImage(theirs), atol=0.02)
    loaded = Transform.load(name)
    assert loaded.space == "world"
    assert_allclose(loaded.matrix, transform.matrix, atol=1e-12)


def _varied(made, seed=0):
    rng = np.random.default_rng(seed)
    made.SetParameters(made.GetParameters() + rng.uniform(-0.3, 0.3, made.GetNumberOfParameters()))
    if hasattr(made, "SetCenter"):
        made.SetCenter(rng.uniform(-30, 30, made.GetDimension()))
    return made


def _zyx():
    made = sitk.Euler3DTransform()
    made.SetComputeZYX(True)
    return made


KINDS = [
    *(
        kind(n)
        for kind in (sitk.AffineTransform, sitk.TranslationTransform, sitk.ScaleTransform)
        for n in (2, 3)
    ),
    *(
        getattr(sitk, f"{name}Transform")()
        for name in [
            "Euler2D",
            "Similarity2D",
            "Euler3D",
            "Similarity3D",
            "Versor",
            "VersorRigid3D",
            "ScaleVersor3D",
            "ScaleSkewVersor3D",
            "ComposeScaleSkewVersor3D",
        ]
    ),
    _zyx(),
]


@pytest.mark.parametrize("name", ["t.tfm", "t.mat"])
def test_itks_linear_transforms_move_points_as_itk_does(name):
    parts = [_varied(sitk.Euler3DTransform(), 1), _varied(sitk.AffineTransform(3), 2)]
    composite = [sitk.CompositeTransform(parts)] * (name == "t.tfm")  # A .mat loses its parts.
    for made in (*map(_varied, KINDS), *composite):
        sitk.WriteTransform(made, name)
        ndim = made.GetDimension()
        points, lps = POINTS[:5, :ndim], np.array([-1, -1, 1][:ndim])
        expected = [lps * made.TransformPoint(lps * point) for point in points]
        assert_allclose(
            Transform.load(name).inverse(points), expected, atol=1e-9, err_msg=made.GetName()
        )


def _matlab(order, code, dtype):
    variables = {
        b"AffineTransform_float_3_3\0": [2, 0, 0, 0, 1, 0, 0, 0, 1, 4, 5, 6],
        b"fixed\0": [10, 0, 0],
    }
    return b"".join(
        struct.pack(f"{order}5i", code, len(v), 1, 0, len(k))
        + k
        + np.array(v, order + dtype).tobytes()
        for k, v in variables.items()
    )


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("AffineTransform", "MatrixOffsetTransformBase").encode(),
        _matlab("<", 10, "f4"),
        _matlab(">", 1000, "f8"),
    ],
    ids=range(5),
)
def test_the_content_tells_the_format(tmp_path, data):
    (tmp_path / "t.mat").write_bytes(data)
    loaded = Transform.load("t.mat", source=IMAGES[0], target=IMAGES[1])
    assert_allclose(loaded.inverse([0, 0, 0]), [6, -5, 6])


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("source", "target"), [(0, 1), (1, 2), (2, 0), (0, 0)])
def test_fsl_matrices_agree_with_nitransforms(source, target):
    linear = pytest.importorskip("nitransforms.linear")
    source, target = IMAGES[source], IMAGES[target]
    AFFINE.save("ours.mat", source=source, target=target)
    theirs = linear.load("ours.mat", fmt="fsl", reference=target, moving=source)
    assert_allclose(theirs.matrix, AFFINE.inverse.matrix, atol=1e-4)
    assert_allclose(np.loadtxt("ours.mat"), AFFINE.to_fsl(source, target), atol=1e-9)
    theirs.to_filename("theirs.mat", fmt="fsl", moving=source)
    nib.save(source, "source.nii")
    loaded = Transform.load("theirs.mat", source="source.nii", target=target)
    assert_allclose(loaded.matrix, AFFINE.matrix, atol=1e-3)
    back = Transform.from_fsl(AFFINE.to_fsl(source, target), source, target)
    assert back.space == "world"
    assert_allclose(back.matrix, AFFINE.matrix, atol=1e-9)


BAD = [
    ("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "source= .* and target="),
    ("", "is empty"),
    ("1 2 x", "not a 4x4"),
    (TEXT.replace(" 6\n", "\n"), "has 12 parameters, but the file has 11"),
    (TEXT.rpartition("Fixed")[0], "needs a centre"),
    (TEXT.replace("4 5", "4,5 5"), "4,5"),
    (TEXT.replace("2 0", "0 0"), "singular"),
    (TEXT.replace("4 5", "nan 5"), "finite"),
    (TEXT.replace("Affine", "BSpline"), "BSplineTransform.* is not one of ITK's linear"),
    (TEXT * 2, "2 separate transforms"),
    (_matlab("<", 0, "f8")[:-3], "truncated"),
    (b"MATLAB 5.0 MAT-file", "SPM"),
    (b"\x89HDF\r\n", "HDF5"),
]


@pytest.mark.parametrize(("data", "message"), BAD, ids=[row[1] for row in BAD])
def test_bad_files_are_named(tmp_path, data, message):
    (tmp_path / "t.mat").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ValueError, match=rf"t\.mat: .*{message}"):
        Transform.load("t.mat")


def test_what_a_format_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="index space"):
        Transform(AFFINE, space="index").save("t.tfm")
    with pytest.raises(ValueError, match="homographies"):
        Transform([[1, 0, 0], [0, 1, 0], [0.01, 0, 1]]).save("t.mat")
    with pytest.raises(ValueError, match="needs source, target"):
        AFFINE.save("t.mat", source=IMAGES[0])
    with pytest.raises(ValueError, match="end the name in"):
        AFFINE.save("t.h5")


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("QuaternionRigidTransform_double_3_3", "0.1 0.5 0.5 0.7 4 5 6"),
        ("ScalableAffineTransform_double_3_3", "2 0 1 0 1 0 0 0 1 4 5 6"),
        ("FixedCenterOfRotationAffineTransform_double_3_3", "2 0 1 0 1 0 0 0 1 4 5 6"),
    ],
)
def test_types_that_simpleitk_only_reads(tmp_path, kind, parameters):
    # SimpleITK has no class for these, but takes them inside a composite.
    (tmp_path / "t.tfm").write_text(
        "#Insight Transform File V1.0\n#Transform 0\nTransform: CompositeTransform_double_3_3\n"
        f"#Transform 1\nTransform: {kind}\n"
        f"Parameters: {parameters}\nFixedParameters: 10 -3 2\n"
    )
    expected = np.multiply(sitk.ReadTransform("t.tfm").TransformPoint((-1, -2, 3)), (-1, -1, 1))
    assert_allclose(Transform.load("t.tfm").inverse([1, 2, 3]), expected)
