// `congeal` in steps, for sets that are larger than memory or than one machine. A sample of the set
// is fitted first. Each part of the rest then needs only its own items and that lead, so parts may
// be read one at a time and fitted anywhere, in any order. `congeal` takes just these steps.
#pragma once

#include <cstddef>
#include <vector>

#include "congeal/congeal.hpp"

namespace congeal {

using Indices = std::vector<std::size_t>;

/// Which items each step reads. It depends on the set, and never on the machine.
struct Plan {
  std::size_t count = 0;
  /// Rising. If there are no parts, it is the whole set.
  Indices sample;
  /// Of a series, stretches that must stay as they are, and that hold the sample too. Otherwise the
  /// items outside the sample, which may be grouped in any other way for the same result.
  std::vector<Indices> parts;
};

/// What a sensor adds to every frame, wherever the scene lies.
struct Pattern {
  /// Empty if none was found.
  std::vector<float> values;
};

/// The fit of some items of a set.
struct Part : CongealResult {
  /// The mean of the first or last frames of a piece, by which it is joined to other parts.
  struct End {
    int piece = 0, channels = 0;
    Grid grid;
    /// From its indices to those of the part's frame.
    Transform place;
    /// A channel after another.
    std::vector<float> pixels;
  };

  Indices indices;
  /// Of a series: for each frame, which piece of frames that hold together it is in, or -1.
  std::vector<int> pieces;
  std::vector<End> ends;
  /// The piece that the funnel and the entropy are of.
  int modelled = -1;
};

/// All that the parts need to know of the set.
struct Lead {
  std::size_t count = 0;
  /// Of a series that no one template serves, it has only the grid.
  Part sample;
  Pattern pattern;
};

// Every step takes the same options, but `item_masks` and `init` are for just its own items.

/// For `count` items, of which `largest` has most pixels.
Plan plan_parts(std::size_t count, const Grid& largest, const CongealOptions& options);
Lead fit_sample(const std::vector<ImageView>& items, const Plan& plan,
                const CongealOptions& options);
Part fit_part(const std::vector<ImageView>& items, const Indices& indices, const Lead& lead,
              const CongealOptions& options);
/// The parts must cover the plan's.
CongealResult join_parts(const Lead& lead, const std::vector<Part>& parts,
                         const CongealOptions& options);

}  // namespace congeal
