#pragma once

#include <cstdint>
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

}  // namespace congeal
