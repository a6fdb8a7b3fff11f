#pragma once

#include "solve/table.hpp"

namespace congeal {

/// The few best rigid poses of an image's features against a table, best first, by correlation over
/// every shift up to half the template and a set of rotations up to `radians`. They are good to
/// about a pixel. The table's samples must be a small, whole lattice. `own`, unless null, is the
/// image's share of the table's mean, and is left out.
std::vector<Matrix> search_starts(const Table& table, const Image& image, const float* own,
                                  double radians);

}  // namespace congeal
