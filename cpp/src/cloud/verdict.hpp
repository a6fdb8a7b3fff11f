// Whether two surfaces are the same where they meet.
#pragma once

#include "cloud/pairing.hpp"

namespace congeal::points {

/// How the source meets the target at one pose, in numbers of the source's points. Scans of one
/// scene coincide right up to their edges, bumps and corners included. Surfaces that only resemble
/// each other share their flat parts, and drift apart or cross elsewhere.
struct Evidence {
  int dims = 3;
  double size = 1;         ///< Of the smaller set.
  double agreeing = 0;     ///< On the target, and parallel to it.
  double conflicting = 0;  ///< Just off the target, or crossing it.
  double alike = 0;        ///< Curved or rough, and on a part of the target that is too.
  double unlike = 0;       ///< Flat on rough, or rough on flat.
  double hold = 0;         ///< How many points' worth resist the motion that is resisted least.

  /// The higher, the likelier the pose is to be right: about 2 for near-complete overlap.
  double score() const;
  /// `least` is the lowest score that is believed.
  Status status(double least) const;
};

Evidence examine(const Pairing& pair, int level, const Matrix& pose, Job& job);

/// The level that verdicts are made on: one of a few thousand points, or coarser if noise needs it.
int verdict_level(const Pairing& pair);

/// The lowest score that is believed of a pose that a search picked from many.
double believed_score(const Pairing& pair);

struct Verdict {
  Status status;
  Evidence evidence;  ///< On the verdict's level.
};

/// Of a pose that has been refined on the finest level.
Verdict judge(const Pairing& pair, const Matrix& pose, double least, Job& job);

/// Whether the very same points lie in both sets, rather than different samples of a surface.
bool points_recur(const Pairing& pair, const Matrix& pose, Job& job);

}  // namespace congeal::points
