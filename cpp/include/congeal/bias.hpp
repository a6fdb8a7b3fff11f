#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// Which pixels are made to agree.
enum class BiasMode {
  full,   ///< Those of one image. It also removes bias that all the images have.
  joint,  ///< Those at one place in the aligned images. It keeps whatever they share.
};

/// The functions whose sum is the logarithm of a field.
enum class BiasBasis { cosine, polynomial };

struct BiasOptions {
  BiasMode mode = BiasMode::full;
  BiasBasis basis = BiasBasis::cosine;
  /// A factor on the cost of bending a field.
  double stiffness = 1;
  /// Whether to give the corrected images one median. Otherwise each field has a geometric mean of
  /// 1 inside its mask.
  bool equalise = false;
  /// Empty, or a u8 view for each item, nonzero where to fit. A view with no data stands for the
  /// automatic mask.
  std::vector<ImageView> masks;
  /// For the alignment, as in CongealOptions.
  bool scanner = false;
  Execution execution;
};

/// Memory that the caller provides for one item: densely packed, of the item's shape.
struct BiasOutput {
  /// The item is their product. The field is finite and positive everywhere.
  float *corrected = nullptr, *field = nullptr;
  /// 1 inside the mask that was used, else 0.
  std::uint8_t* mask = nullptr;
};

/// Divides one-channel 2-D or 3-D images by the smooth fields that minimise the entropy of their
/// pixel stacks. Returns a status for each item; the field is 1 where that is not ok.
std::vector<Status> remove_bias(const std::vector<ImageView>& items,
                                const std::vector<BiasOutput>& outputs,
                                const BiasOptions& options = {});

// The same in steps, for sets that are larger than memory or than one machine. A step that takes
// items may be given a few at a time, with `options.masks` for just those.
//   full:   fit_bias, then divide_bias
//   joint:  copy_for_bias, place_for_bias, probe_bias, fit_bias_jointly, then divide_bias

/// A 4 x 4 matrix on (plane, row, col, 1), in row-major order.
using BiasMatrix = std::array<double, 16>;

/// Where an item lies on the lattice whose nodes a fit looks at.
struct BiasPlace {
  Status status = Status::ok;
  Shape nodes{};
  BiasMatrix frame_from_node{}, frame_from_world{};
};

/// The part of a lattice that a basis spans, in nodes, and its functions along each axis.
struct BiasSpan {
  BiasBasis basis = BiasBasis::cosine;
  std::array<double, 3> start{}, length{};
  Shape orders{};
};

/// An item's field in a few hundred numbers.
struct BiasField {
  Status status = Status::underconstrained;
  /// The logarithm of the item's corrected median; NaN unless the status is ok.
  double level = std::numeric_limits<double>::quiet_NaN();
  BiasSpan span;
  BiasMatrix node_from_world{};
  /// The sum of the terms is held between `low` and `high`. Less `mean`, it is the log field.
  float low = 0, high = 0, mean = 0;
  /// A last factor on the field.
  float scale = 1;
  std::vector<double> terms;
};

/// A coarse copy of an item.
struct BiasCopy {
  Grid grid;
  std::vector<float> pixels;
};

/// One pixel, at a node of a lattice.
struct BiasProbe {
  int line, col;  ///< The node; lines count rows through all the planes.
  float value;    ///< The logarithm of the pixel over the item's median.
  float weight;   ///< Less at edges, where tissues mix. An item's weights sum to 1.
  int stack;      ///< The probes of one stack should agree.
};

struct BiasProbes {
  /// Empty if the item has too little to fit.
  std::vector<BiasProbe> all;
  /// The logarithm of the item's median, in its own units.
  double level = 0;
};

std::vector<BiasField> fit_bias(const std::vector<ImageView>& items, const BiasOptions& options);

std::vector<BiasCopy> copy_for_bias(const std::vector<ImageView>& items,
                                    const BiasOptions& options);
/// Takes the copies of the whole set.
std::vector<BiasPlace> place_for_bias(const std::vector<BiasCopy>& copies,
                                      const BiasOptions& options);
std::vector<BiasProbes> probe_bias(const std::vector<ImageView>& items,
                                   const std::vector<BiasPlace>& places,
                                   const BiasOptions& options);
/// Takes the probes and places of the whole set.
std::vector<BiasField> fit_bias_jointly(std::vector<BiasProbes> probes,
                                        const std::vector<BiasPlace>& places,
                                        const BiasOptions& options);

/// Scales the fields of the whole set, so that the corrected items have one median.
void equalise_bias(std::vector<BiasField>& fields);
/// Writes the outputs that are not null; `corrected` needs `field`. A field alone reads no pixel.
void divide_bias(const std::vector<ImageView>& items, const std::vector<BiasField>& fields,
                 const std::vector<BiasOutput>& outputs, const BiasOptions& options);

}  // namespace congeal
