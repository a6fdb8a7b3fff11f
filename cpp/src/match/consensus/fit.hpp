// Least squares on matches, for every model.
#pragma once

#include "match/consensus/matches.hpp"

namespace congeal::points {

/// The pose through a minimal sample. It may not be finite.
Matrix fit_sample(const MatchSet& set, const Point (&source)[4], const Point (&target)[4]);

/// One quick step of reweighted least squares on the matches within `radius`.
Matrix improved(const MatchSet& set, const Matrix& pose, double radius);

/// The last fit: on all rows, in double precision, with weights that suit the inliers' own noise.
Matrix polished(const MatchSet& set, Matrix pose);

}  // namespace congeal::points
