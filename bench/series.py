"""Time-lapses and serial sections with known motion, and the peers' ways with them."""

import cv2
import numpy as np
from scipy import ndimage

from bench import data, peers, planted


def cells(shape, rng, per_pixel=1 / 900) -> np.ndarray:
    """Textured nuclei on a dim ground, in [0, 1]."""
    scene = np.zeros(shape, np.float32)
    for _ in range(int(np.prod(shape) * per_pixel)):
        centre, radii = rng.integers(shape[::-1]).tolist(), rng.integers(4, 11, 2).tolist()
        cv2.ellipse(scene, centre, radii, rng.uniform(0, 180), 0, 360, rng.uniform(0.3, 1), -1)
    scene = ndimage.gaussian_filter(scene * (0.4 + planted.texture(shape, rng, 1)), 1) + 0.05
    return scene / scene.max()


def shifts_as_poses(shifts) -> np.ndarray:
    poses = np.tile(np.eye(3), (len(shifts), 1, 1))
    poses[:, :2, 2] = shifts
    return poses


def shifted_views(scene, shifts, shape):
    """As `planted.render`, and several times as fast, since a shift's spline is separable."""
    spline = ndimage.spline_filter(scene, output=np.float32)
    for corner in shifts + (np.array(scene.shape) - shape) / 2:
        (y, x), parts = np.floor(corner).astype(int), corner % 1
        away = np.abs(np.arange(-1, 3) - parts[:, None])
        taps = ((2 - away) ** 3 - 4 * (1 - away).clip(0) ** 3) / 6
        window = spline[y - 1 : y + shape[0] + 2, x - 1 : x + shape[1] + 2]
        yield cv2.sepFilter2D(window, -1, taps[1], taps[0], anchor=(0, 0))[:-3, :-3].clip(0)


def jitter(scene, rng, count=300, shape=(512, 512), shift=10, photons=20):
    """A 16-bit movie with `photons` at the brightest pixel, and its poses."""
    shifts = rng.uniform(-shift, shift, (count, 2))
    views = shifted_views(scene / scene.max(), shifts, shape)
    frames = [rng.poisson(photons * view).astype(np.uint16) for view in views]
    return np.array(frames), shifts_as_poses(shifts)


def long_drift(scene, rng, count=200, shape=(256, 256), fields=1.5, photons=100, blanks=3):
    """A movie that bleaches by 80% as it drifts along the columns; its poses; which are blank."""
    time = np.linspace(-0.5, 0.5, count)
    path = np.stack([0.15 * shape[0] * np.sin(5 * time), fields * shape[1] * time], 1)
    shifts = path + rng.normal(0, 1, path.shape)
    light = photons * 0.2 ** (time + 0.5)
    blank = np.isin(range(count), [count // 4, count // 2, count // 2 + 1][:blanks])
    views = shifted_views(scene / scene.max(), shifts, shape)
    frames = [rng.poisson(lit * view + 2) for view, lit in zip(views, light * ~blank, strict=True)]
    return np.array(frames, np.uint16), shifts_as_poses(shifts), blank


def sections(volume, rng, shape, shift=6, degrees=15, noise=0.02):
    """The planes of a volume, each laid down in a pose of its own."""
    poses = planted.random_poses(len(volume), shape, rng, shift, degrees)
    planes = [
        planted.render(plane, [pose], shape)[0] for plane, pose in zip(volume, poses, strict=True)
    ]
    return (planes + rng.normal(0, noise * volume.max(), np.shape(planes))).astype("f4"), poses


def errors(found, poses, shape) -> np.ndarray:
    """As `planted.errors`, but over each frame's own pixels, however far it has drifted."""
    axes = [np.linspace(0.25, 0.75, 5) * (length - 1) for length in shape]
    grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    ours, true = (
        np.array([planted.move(np.asarray(t), grid) for t in side]) @ [1, 1j]
        for side in (found, poses)
    )
    kept = np.ones(len(poses), bool)
    for _ in range(3):  # The rigid map between the two frames, which failures do not set.
        a, b = ours - ours[kept].mean(), true - true[kept].mean()
        turn = np.vdot(a[kept], b[kept])
        misses = np.sqrt((np.abs(a * turn / abs(turn) - b) ** 2).mean(1))
        kept = misses <= 4 * np.median(misses)
    return misses


def residual_variance(frames, matrices) -> float:
    """The variance over time, as a share of that before, where every frame is in view.

    Frames are moved by cubic splines, which unlike linear resampling hardly smooth away noise.
    """
    shape = frames.shape[1:]
    moved = [
        ndimage.affine_transform(frame.astype(float), np.linalg.inv(np.asarray(t)), mode="nearest")
        for frame, t in zip(frames, matrices, strict=True)
    ]
    inside = tuple(slice(n // 8, n - n // 8) for n in shape)
    return np.var(moved, 0)[inside].mean() / frames.var(0)[inside].mean()


def spinal_series(name):
    """A 4-D scan of the spinal cord: "fmri" or "dmri"."""
    folder = data.locate("mri/sct_4d", "github.com/spinalcordtoolbox/sct_testing_data")
    return folder / f"{name}.nii.gz"


def correlation_loop(frames, threads):
    """Cross-correlation with the first frame, blurred and windowed once; a parabolic peak."""
    shape = frames.shape[1:]
    window = cv2.createHanningWindow(shape[::-1], cv2.CV_32F)
    first = peers.blur(frames[0].astype(np.float32), 1)
    target = cv2.dft((first - first.mean()) * window)
    aligned = np.empty_like(frames)

    def register(frame, out):
        spectrum = cv2.dft(frame.astype(np.float32))
        product = cv2.mulSpectrums(spectrum, target, 0, conjB=True)
        surface = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
        x, y = cv2.minMaxLoc(surface)[3]
        shift = []
        for at, line in ((y, surface[:, x]), (x, surface[y])):
            low, peak, high = line.take([at - 1, at, at + 1], mode="wrap").astype(float)
            at += (low - high) / (2 * (low - 2 * peak + high) - 1e-30)
            shift.append(at - len(line) * (at > len(line) / 2))
        matrix = np.array([[1, 0, shift[1]], [0, 1, shift[0]]])
        cv2.warpAffine(frame, matrix, shape[::-1], out, peers.PULL)
        return shift

    with peers.over_items(threads) as spread:
        return shifts_as_poses(-np.array(spread(register, frames, aligned))), aligned


def stackreg_chain(frames, threads):
    """pystackreg's rigid fit of each frame to the one before, as is usual for sections."""
    from pystackreg import StackReg

    poses = StackReg(StackReg.RIGID_BODY).register_stack(frames, reference="previous")
    aligned = [peers.pull(x, pose, x.shape) for x, pose in zip(frames, poses, strict=True)]
    return peers.SWAP @ np.linalg.inv(poses) @ peers.SWAP, np.array(aligned)
