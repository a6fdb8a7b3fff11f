// What every call on point sets takes and returns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "congeal/status.hpp"
#include "congeal/transform.hpp"

namespace congeal::points {

/// The caller's 2-D or 3-D points, float or double. Rows that are not finite are ignored.
struct PointsView {
  PointsView() = default;
  /// Strides are in elements; by default the rows are packed.
  PointsView(const float* first, std::ptrdiff_t rows, int columns, std::ptrdiff_t row_step = 0,
             std::ptrdiff_t column_step = 1)
      : data(first),
        count(rows),
        dims(columns),
        strides{row_step ? row_step : columns, column_step} {}
  PointsView(const double* first, std::ptrdiff_t rows, int columns, std::ptrdiff_t row_step = 0,
             std::ptrdiff_t column_step = 1)
      : data(first),
        is_double(true),
        count(rows),
        dims(columns),
        strides{row_step ? row_step : columns, column_step} {}

  const void* data = nullptr;
  bool is_double = false;
  std::ptrdiff_t count = 0;
  int dims = 3;
  std::array<std::ptrdiff_t, 2> strides{3, 1};
  /// Null, or a label for each row. Only points with equal labels may match.
  const std::int32_t* labels = nullptr;
};

/// What may change. A rotation is about the origin. The last two are for `ransac` alone: only an
/// affine map may mirror, and homographies are 2-D only.
enum class Model { translation, rotation, rigid, similarity, affine, homography };

/// What finds a pose.
enum class Method { automatic, ransac, clique, hough, hashing, exhaustive, icp };

struct Registration {
  Status status = Status::no_match;
  /// From source to target. Unless the status is ok it is a best guess, if any.
  std::optional<Transform> transform;
  /// Rows of the source and of the target that lie within `tolerance` once aligned.
  std::vector<std::array<int, 2>> correspondences;
  /// The root-mean-square distance between those; NaN if there are none.
  double rmse = std::numeric_limits<double>::quiet_NaN();
  /// The share of the source, after any thinning, that has a partner.
  double overlap = 0;

  /// The sum of J' W J over the last matches of ICP, row-major; empty if ICP did not run. Its
  /// parameters act on the aligned source, along the target's axes and about `center`: the shifts,
  /// then the rotations in radians (one in 2-D), then for a similarity the log of the scale.
  std::vector<double> information;
  std::vector<double> center;

  /// What was used, with every default resolved. The voxel size is 0 if nothing was thinned.
  Method method = Method::automatic;
  double tolerance = 0, voxel_size = 0;
  /// Whether the search proved that no other subset is better.
  bool optimal = false;
};

}  // namespace congeal::points
