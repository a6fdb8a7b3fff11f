// The few pixels of an image that a fit of its bias looks at.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "image/image.hpp"

namespace congeal {

/// One pixel, at a node of a lattice.
struct Probe {
  int line, col;  ///< The node; lines count rows through all the planes.
  float value;    ///< The logarithm of the pixel over the item's median.
  float weight;   ///< Less at edges, where tissues mix. An item's weights sum to 1.
  int stack;      ///< The probes of one stack should agree.
};

struct Probes {
  /// Empty if the item has too little to fit.
  std::vector<Probe> all;
  /// The logarithm of the item's median, in its own units.
  double level = 0;
};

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
  /// Without data in `mask`, finds one. Writes the mask, on the item's grid, to `used`.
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
