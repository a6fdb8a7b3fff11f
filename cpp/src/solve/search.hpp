#pragma once

#include "solve/table.hpp"

namespace congeal {

/// Rotations up to `radians`, near enough to each other for steps to close the gaps: in 2-D all
/// round, and in 3-D, where each try costs far more, by up to 30 degrees about one axis at a time.
std::vector<Matrix> rotations(const Family& family, double radians);

/// The pose, shifted so that it keeps the centre in place.
inline Matrix unshifted(const Matrix& pose) {
  return translation(-map_point(pose, Point::Zero())) * pose;
}

/// Completes each guess with the shift at which an image's features correlate best with a table,
/// and returns the best `count` of these poses, best first. They are good to about a pixel. The
/// table's samples must be a small, whole lattice, and at least half of it must fall on the image.
/// `own`, unless null, is the image's share of the table's mean, and is left out.
std::vector<Matrix> search_starts(const Table& table, const Image& image, const float* own,
                                  const std::vector<Matrix>& guesses, std::size_t count);

}  // namespace congeal
