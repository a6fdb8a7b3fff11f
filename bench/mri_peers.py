"""Groupwise alignment of scans with other tools. Each returns a matrix from each scan's world to
the template's. Pairwise tools get two rounds to the mean, from the centres of mass."""

import os
import subprocess
from pathlib import Path

import itk
import nibabel as nib
import niimath
import numpy as np
import SimpleITK
from scipy import ndimage

LPS = np.diag([-1.0, -1, 1, 1])
SHAPE = (96, 112, 96)


def geometry(affine):
    """The spacing, origin and direction that ITK has for a NIfTI affine."""
    matrix = LPS @ affine
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    return spacing.tolist(), matrix[:3, 3].tolist(), matrix[:3, :3] / spacing


def centred(scans):
    """The scans' voxels with affines that put their centres of mass at 0, and the shifts."""
    voxels = [np.asarray(scan.dataobj) for scan in scans]
    shifts = []
    for scan, data in zip(scans, voxels, strict=True):
        centre = nib.affines.apply_affine(
            scan.affine, 4 * np.array(ndimage.center_of_mass(data[::4, ::4, ::4]))
        )
        shifts.append(nib.affines.from_matvec(np.eye(3), -centre))
    return [
        (d / d.mean(), s @ scan.affine) for d, s, scan in zip(voxels, shifts, scans, strict=True)
    ], shifts


def to_the_mean(scans, convert, resample, register):
    """`register` gives the parameters and centre of an ITK affine, and the moved voxels."""
    placed, shifts = centred(scans)
    grid = nib.affines.from_matvec(2 * np.eye(3), 1.0 - np.array(SHAPE))
    images, blank = [convert(*one) for one in placed], convert(np.zeros(SHAPE, np.float32), grid)
    moved = [resample(image, blank) for image in images]
    for _ in range(2):
        mean = convert(np.mean(moved, axis=0), grid)
        fits, centres, moved = zip(*(register(image, mean) for image in images), strict=True)
    matrices = []
    for fit, centre, shift in zip(fits, centres, shifts, strict=True):
        linear = np.reshape(fit[:9], (3, 3))
        pull = nib.affines.from_matvec(linear, np.add(fit[9:], centre) - linear @ centre)
        matrices.append(np.linalg.inv(LPS @ pull @ LPS) @ shift)
    return matrices


def to_sitk(data, affine):
    image = SimpleITK.GetImageFromArray(data.T.astype(np.float32))
    spacing, origin, direction = geometry(affine)
    image.SetSpacing(spacing), image.SetOrigin(origin), image.SetDirection(direction.ravel())
    return image


def with_simpleitk(scans, threads):
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)

    def resample(image, like, *transform):
        return SimpleITK.GetArrayFromImage(SimpleITK.Resample(image, like, *transform)).T

    def register(image, mean):
        method = SimpleITK.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(32)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentagePerLevel([0.5, 0.15, 0.03], 1)
        method.SetShrinkFactorsPerLevel([4, 2, 1])
        method.SetSmoothingSigmasPerLevel([4, 2, 0])
        method.SetOptimizerAsRegularStepGradientDescent(2, 0.01, 100, 0.6)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetInterpolator(SimpleITK.sitkLinear)
        method.SetInitialTransform(fit := SimpleITK.AffineTransform(3))
        method.Execute(mean, image)
        return fit.GetParameters(), fit.GetCenter(), resample(image, mean, fit)

    return to_the_mean(scans, to_sitk, resample, register)


def with_elastix(scans, threads):
    def to_itk(image):
        other = itk.image_from_array(SimpleITK.GetArrayFromImage(image))
        other.SetSpacing(image.GetSpacing()), other.SetOrigin(image.GetOrigin())
        other.SetDirection(itk.matrix_from_array(np.reshape(image.GetDirection(), (3, 3))))
        return other

    def register(image, mean):
        moved, found = itk.elastix_registration_method(
            to_itk(mean), to_itk(image), parameter_object=settings, number_of_threads=threads
        )
        fit = found.GetParameterMap(0)
        numbers = (
            np.array(fit[key], float) for key in ("TransformParameters", "CenterOfRotationPoint")
        )
        return *numbers, itk.array_from_image(moved).T

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(threads)
    settings = itk.ParameterObject.New()
    settings.AddParameterMap(settings.GetDefaultParameterMap("affine"))
    settings.SetParameter("FinalBSplineInterpolationOrder", "1")
    return to_the_mean(
        scans,
        to_sitk,
        lambda *both: SimpleITK.GetArrayFromImage(SimpleITK.Resample(*both)).T,
        register,
    )


itk.ElastixRegistrationMethod, itk.ParameterObject  # noqa: B018 - loads for seconds, so not in a timing


def with_niimath(path: Path, threads):
    """Corrects an uncompressed series. The program is called without its Python launcher."""
    program = next(p for p in Path(niimath.__file__).parent.rglob("niimath") if p.is_file())
    command = [program, path, "-moco", "-gz", "0", path.with_name("niimath.nii")]
    subprocess.run(
        command,
        check=True,
        capture_output=True,
        env={**os.environ, "OMP_NUM_THREADS": str(threads)},
    )
