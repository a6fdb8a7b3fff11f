#pragma once

#include "congeal/congeal.hpp"
#include "core/parallel.hpp"

namespace congeal {

/// What a set of scans is congealed with: a start for each, the template's grid, and where to look.
struct Study {
  /// What the options give is kept.
  Study(const std::vector<ImageView>& items, const CongealOptions& options, Job& job);

  Grid grid;
  /// From each item's indices to the grid's: as the headers or the centres have it, and turned to
  /// match. They are empty if all the items are blank.
  std::vector<Transform> before, starts;
  /// On the grid; empty to look everywhere.
  std::vector<std::uint8_t> mask;
};

/// As those of a Study.
struct Starts {
  std::vector<Transform> before, turned;
};

/// A start for each new scan, turned to match the sketch in a funnel of scans.
Starts starts_against(const Funnel& funnel, const std::vector<ImageView>& items,
                      const CongealOptions& options, Job& job);

}  // namespace congeal
