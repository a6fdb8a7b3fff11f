// What two images' overlap says about how they lie.
#pragma once

#include "mosaic/sheet.hpp"

namespace congeal::mosaics {

/// One place in both images.
struct Tie {
  Point source, target;
  /// The inverse covariance of the target's row and column. On an edge it has rank one.
  Eigen::Matrix2d information;
};

struct Link {
  int source = 0, target = 0;
  Matrix target_from_source = Matrix::Identity();
  std::vector<Tie> ties{};
  /// The correlation of the images' gradients.
  double score = 0;
  /// Against chance, in standard deviations, along the direction that has least and most.
  double evidence = 0, best_evidence = 0;
  /// The mean square of the gradients' difference, in the images' own units.
  double misfit = 0;

  Eigen::Matrix2d information() const;
};
using Links = std::vector<Link>;

/// The standard deviation along the direction that is known least.
double uncertainty(const Eigen::Matrix2d& information);

/// Improves a guess that is good to a few pixels, by Lucas-Kanade on cells of the overlap. The link
/// has no ties if there is nothing to see there, or if its score on the coarsest level stays below
/// `least_score`.
Link measure(const Sheets& sheets, const Link& guess, Model model, double least_score = -1);

}  // namespace congeal::mosaics
