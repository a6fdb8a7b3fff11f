"""`remove_bias` against SimpleITK's N4, which is given a brain mask made from the labels."""

import csv

import nibabel as nib
import numpy as np
from scipy import ndimage

import pycongeal as pc
from bench import mri
from bench.data import locate
from bench.harness import Case

T1 = {"CSF": 0.25, "GM": 0.65, "WM": 1.0}
IXI_WHITE, IXI_FIRST_CORTEX, OASIS_WHITE = [*range(81, 89), 95], 100, [44, 45]


def planted_field(brain, rng):
    """A log field of RMS 0.1 in the brain: a ramp and four Gaussian blobs, in no method's basis."""
    axes = np.ix_(*(np.linspace(-1, 1, n) for n in brain.shape))
    field = sum(0.5 * rng.normal() * axis for axis in axes)
    for _ in range(4):
        distance = sum((axis - rng.uniform(-0.8, 0.8)) ** 2 for axis in axes)
        field = field + rng.normal() * np.exp(-distance / (2 * rng.uniform(0.4, 0.8) ** 2))
    return 0.1 * (field - field[brain].mean()) / field[brain].std()


def phantoms(count, *, first=0, bias=1.0, brightening=0.0, tissues=T1):
    """OASIS anatomy with one value for each tissue, blur and 3% noise: (scan, brain, log field)."""
    table = locate("mri/oasis_miccai2012_2mm/label_names.csv", "the MICCAI 2012 challenge")
    values = np.zeros(256)
    for number, _, kind in list(csv.reader(table.read_text().splitlines()))[1:]:
        values[int(number)] = tissues.get(kind, 0)
    made = []
    for seed, labelled in enumerate(mri.oasis(first, count)[1], first):
        rng, labels = np.random.default_rng(seed), np.asarray(labelled.dataobj)
        brain = labels > 0
        centre = zip(np.indices(brain.shape, sparse=True), np.argwhere(brain).mean(0), strict=True)
        glow = np.exp(-sum((index - middle) ** 2 for index, middle in centre) / (2 * 15**2))
        clean = values[labels] * (1 + brightening * glow * np.isin(labels, OASIS_WHITE))
        field = bias * planted_field(brain, rng)
        data = ndimage.gaussian_filter(clean, 0.6) * np.exp(field)
        data = np.hypot(data + rng.normal(0, 0.03, data.shape), rng.normal(0, 0.03, data.shape))
        scan = nib.Nifti1Image(np.asfortranarray(data, np.float32), labelled.affine)
        made.append((scan, brain, field))
    return made


def heads(first=0, count=8):
    """IXI heads: (scan, brain, labels)."""
    scans, labelled = mri.ixi(first, count)
    labels = [np.asarray(one.dataobj) for one in labelled]
    return [(scan, one > 0, one) for scan, one in zip(scans, labels, strict=True)]


def with_ours(problem, threads):
    return np.asarray(pc.remove_bias(problem[0], workers=threads).fields.dataobj)


def with_n4(levels):
    def run(problem, threads):
        import SimpleITK as sitk

        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
        data = np.asarray(problem[0].dataobj).T
        image = sitk.GetImageFromArray(data)
        mask = sitk.GetImageFromArray((problem[1].T & (data > 0)).astype(np.uint8))
        n4 = sitk.N4BiasFieldCorrectionImageFilter()
        n4.SetMaximumNumberOfIterations([50] * levels)
        n4.Execute(sitk.Shrink(image, [2] * 3), sitk.Shrink(mask, [2] * 3))
        return np.exp(sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image))).T

    return run


def ours_on_set(mode):
    def run(problems, threads):
        result = pc.remove_bias([scan for scan, *_ in problems], mode=mode, workers=threads)
        return [np.asarray(field.dataobj) for field in result.fields]

    return run


def cjv(problem, field):
    """The coefficient of joint variation of the cortex and the eroded white matter."""
    scan, _, labels = problem
    data = np.asarray(scan.dataobj) / field
    white = data[ndimage.binary_erosion(np.isin(labels, IXI_WHITE))]
    grey = data[labels >= IXI_FIRST_CORTEX]
    return (white.std() + grey.std()) / (white.mean() - grey.mean())


def field_error(problem, field):
    _, brain, truth = problem
    return (np.log(field) - truth)[brain].std()


def mean_of(measure, title):
    return lambda inputs, outputs: f"{title} {np.mean([*map(measure, inputs, outputs)]):.3f}"


def cases():
    ours = {"pycongeal": with_ours}
    error = mean_of(field_error, "log-field RMS error")
    contrast = mean_of(cjv, "CJV")
    yield Case("8 IXI heads, each", heads, ours, contrast)
    yield Case("8 phantoms with planted fields, each", lambda: phantoms(8), ours, error)
    # N4 takes seconds a volume, so it meets only the first few, at its best depth for each kind.
    both = ours | {"N4, 4 levels": with_n4(4)}
    yield Case("The first 4 heads, each", lambda: heads(count=4), both, contrast, timed=1)
    both = ours | {"N4, 3 levels": with_n4(3)}
    yield Case("The first 2 phantoms, each", lambda: phantoms(2), both, error, timed=1)
    yield Case(
        "15 phantoms, shared anatomy and no bias, all",
        lambda: [phantoms(15, bias=0, brightening=0.35)],
        {f"pycongeal, {mode}": ours_on_set(mode) for mode in ("joint", "full")},
        lambda inputs, outputs: error(inputs[0], outputs[0]),
        timed=1,
    )
