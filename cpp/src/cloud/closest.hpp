// Iterative closest points.
#pragma once

#include "cloud/pairing.hpp"

namespace congeal::points {

struct Fit {
  Matrix pose;
  Curvature curvature = Curvature::Zero();  ///< J' W J at the last step.
  bool settled = false;
};

/// How ICP runs on one level. Distances are in that level's voxels.
struct Pass {
  int level;
  double limit;  ///< Pairs farther apart are rejected.
  double still;  ///< It has settled once a step moves the points by less.
};

/// Only the six stages and the iterations are taken from `options`.
Fit iterate(const Pairing& pair, const Matrix& start, const Pass& pass, const IcpOptions& options,
            Job& job, const Deadline& deadline);

/// Iterates on each level from `coarsest` to `finest`, with the options' distance limit.
Fit descend(const Pairing& pair, const Matrix& start, int coarsest, int finest,
            const IcpOptions& options, Job& job, const Deadline& deadline);

/// In voxels: the limit on each level, when the options set none.
constexpr double kUsualLimit = 3;

}  // namespace congeal::points
