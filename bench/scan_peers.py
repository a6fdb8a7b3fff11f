"""The peers on scans. Each starts from the raw arrays, and returns (matrix, reported success)."""

import ctypes
from contextlib import contextmanager

import _kiss_matcher
import kiss_matcher
import numpy as np
import open3d as o3d
import small_gicp

TOOLS = o3d.pipelines.registration
NEIGHBOURS, ITERATIONS = 10, 50


def small_gicp_icp(case, metric, problem, threads):
    pair, start = problem
    result = small_gicp.align(
        pair.target,
        pair.source,
        start,
        registration_type={"point": "ICP", "plane": "PLANE_ICP", "gicp": "GICP"}[metric],
        downsampling_resolution=case.voxel,
        max_correspondence_distance=case.max_distance,
        max_iterations=ITERATIONS,
        translation_epsilon=case.epsilon,
        num_threads=threads,
    )
    return result.T_target_source, result.converged


def open3d_clouds(pair, voxel, threads):
    o3d.utility.set_max_threads(threads)
    return [
        o3d.geometry.PointCloud(o3d.utility.Vector3dVector(side)).voxel_down_sample(voxel)
        for side in (pair.source, pair.target)
    ]


def open3d_icp(case, metric, problem, threads):
    pair, start = problem
    clouds = open3d_clouds(pair, case.voxel, threads)
    for cloud in {"point": [], "plane": clouds[1:], "gicp": clouds}[metric]:
        cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(NEIGHBOURS))
    run, estimation = {
        "point": (TOOLS.registration_icp, TOOLS.TransformationEstimationPointToPoint),
        "plane": (TOOLS.registration_icp, TOOLS.TransformationEstimationPointToPlane),
        "gicp": (
            TOOLS.registration_generalized_icp,
            TOOLS.TransformationEstimationForGeneralizedICP,
        ),
    }[metric]
    criteria = TOOLS.ICPConvergenceCriteria(max_iteration=ITERATIONS)
    result = run(*clouds, case.max_distance, start, estimation(), criteria)
    return np.array(result.transformation), result.fitness > 0


def open3d_ransac(pair, threads):
    """FPFH and RANSAC, with the normals turned to the centroid, which gives more right matches."""
    clouds, features = open3d_clouds(pair, pair.voxel, threads), []
    for cloud in clouds:
        cloud.estimate_normals(o3d.geometry.KDTreeSearchParamHybrid(2 * pair.voxel, 30))
        cloud.orient_normals_towards_camera_location(cloud.get_center())
        around = o3d.geometry.KDTreeSearchParamHybrid(5 * pair.voxel, 100)
        features.append(TOOLS.compute_fpfh_feature(cloud, around))
    o3d.utility.random.seed(0)
    result = TOOLS.registration_ransac_based_on_feature_matching(
        *clouds,
        *features,
        mutual_filter=True,
        max_correspondence_distance=1.5 * pair.voxel,
        checkers=[
            TOOLS.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            TOOLS.CorrespondenceCheckerBasedOnDistance(1.5 * pair.voxel),
        ],
        criteria=TOOLS.RANSACConvergenceCriteria(100_000, 0.999),
    )
    return np.array(result.transformation), result.fitness > 0


@contextmanager
def kiss_threads(count):
    """KISS-Matcher has no option for its threads, so its OpenMP and TBB are told directly."""
    library = ctypes.CDLL(_kiss_matcher.__file__)
    library.omp_set_num_threads(count)
    control = (ctypes.c_size_t * 3)(count)  # A tbb::global_control of max_allowed_parallelism.
    library["_ZN3tbb6detail2r16createERNS0_2d114global_controlE"](control)
    try:
        yield
    finally:
        library["_ZN3tbb6detail2r17destroyERNS0_2d114global_controlE"](control)


def kiss(pair, threads):
    scale = 100 if pair.voxel < 0.005 else 1  # It refuses smaller voxels.
    with kiss_threads(threads):
        matcher = kiss_matcher.KISSMatcher(kiss_matcher.KISSMatcherConfig(scale * pair.voxel))
        sides = ((scale * side).astype(np.float32) for side in (pair.source, pair.target))
        found = matcher.estimate(*sides)
    matrix = np.eye(4)
    matrix[:3] = np.c_[found.rotation, found.translation / scale]
    return matrix, found.valid
