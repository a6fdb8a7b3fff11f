#pragma once

#include <optional>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"
#include "congeal/network.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// What finds the coarse alignment. Lucas-Kanade tries one start, then more until the fit is good.
enum class Method {
  automatic,  ///< All of them, the cheaper tries first.
  lk,         ///< Lucas-Kanade on the pixels.
  clkn,       ///< Lucas-Kanade on learned features, for 2-D images.
  features,   ///< Keypoints and RANSAC, for 2-D images. It takes no start.
};

struct AlignOptions {
  /// By default a homography in 2-D, and affine in 3-D.
  std::optional<Model> model;
  Method method = Method::automatic;
  /// By default the shipped one. It must outlive the call.
  const Network* network = nullptr;
  Execution execution;
  /// Whether the grids place the images in a scanner's space. Then they may start in any pose, and
  /// a fit beyond rigid favours the brain.
  bool scanner = false;
};

/// An image, and which of its pixels count.
struct MaskedImage {
  ImageView image;
  /// A u8 view, nonzero where valid; with no data, all are.
  ImageView mask{};
};

struct AlignResult {
  Status status = Status::no_match;
  /// From the source's indices to the target's. Unless the status is ok it is a best guess, if any.
  std::optional<Transform> transform;
  /// The correlation of the two images' gradients where they overlap.
  double score = 0;
  /// What found it: lk, clkn or features.
  Method method = Method::lk;
};

/// Aligns `source` to `target`, starting from `init` or else with their centres coinciding.
AlignResult align(const MaskedImage& source, const MaskedImage& target,
                  const std::optional<Transform>& init = {}, const AlignOptions& options = {});

/// The same for each source, in parallel, preparing the target once. `init` is empty, or has a
/// start for each source.
std::vector<AlignResult> align_many(const std::vector<MaskedImage>& sources,
                                    const MaskedImage& target,
                                    const std::vector<Transform>& init = {},
                                    const AlignOptions& options = {});

}  // namespace congeal
