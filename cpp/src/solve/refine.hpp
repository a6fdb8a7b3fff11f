#pragma once

#include "solve/agreement.hpp"
#include "solve/descent.hpp"
#include "solve/patches.hpp"

namespace congeal {

/// The limits on a pose, in the frame's units, about the pose `anchor` of the output frame.
struct Limits {
  int dims;
  double shift = HUGE_VAL, radians = HUGE_VAL, scale = HUGE_VAL;
  Matrix anchor = Matrix::Identity();
  /// The generators along which it may not move at all.
  std::vector<Matrix> locked{};

  Matrix apply(const Matrix& pose) const;
};

/// A pose after steps against one fixed table.
struct Refined {
  Matrix pose = Matrix::Identity();
  Descent descent{};
  Agreement agreement{};
};

/// Steps an image on from `start` until it moves by less than `tolerance` pixels. `own`, unless
/// null, is the image's share of the table, which is left out of the agreement.
Refined refine(const Patches& patches, Refined start, const Table& table, const float* own,
               const Limits& limits, double tolerance);
/// The same without the agreement.
Refined approach(const Patches& patches, Refined start, const Table& table, const Limits& limits,
                 double tolerance);

}  // namespace congeal
