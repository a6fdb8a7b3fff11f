// The few pixels of an image that a fit of its bias looks at.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "congeal/bias.hpp"
#include "image/image.hpp"

namespace congeal {

using Probe = BiasProbe;
using Probes = BiasProbes;

inline Lattice lattice_of(const Grid& grid) {
  return {grid.shape, to_matrix(grid.world_from_index)};
}

/// An item in units of its brightest pixel, and that unit.
using Reduced = std::pair<Image, double>;
/// Halves a large item to the size at which it is probed, or to `coarseness` times less a side.
Reduced reduce_item(const ImageView& item, const ImageView& mask, double coarseness);

/// An item, reduced if it is large, and the pixels of it that are to be fitted.
class Subject {
 public:
  /// Without data in `mask`, finds one. Writes the mask, on the item's grid, to `used` unless
  /// that is null.
  Subject(const ImageView& item, const ImageView& mask, std::uint8_t* used);

  /// A thinning of the item's grid, in its world, that has enough nodes inside the mask.
  Lattice own_lattice() const;
  /// The nearest pixel to each node inside the mask, stacked by roughness. The lattice lies in the
  /// item's world.
  Probes probe(const Lattice& lattice) const;

 private:
  float roughness(const Shape& at, std::ptrdiff_t index) const;

  Image image_;
  double unit_ = 0;
  std::vector<std::uint8_t> inside_;
};

/// How many stacks `Subject::probe` makes.
constexpr int kRoughnessStacks = 16;

/// The lattice with about `share` of the nodes, as evenly spaced in the world as whole steps allow.
Lattice thin_to(const Lattice& lattice, double share);

}  // namespace congeal
