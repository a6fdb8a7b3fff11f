// Factorised models: an image is a latent image under a transform (Miller, Matsakis and Viola,
// "Learning from one example through shared densities on transforms", 2000).
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"

namespace congeal {

/// How one image differs from the mean of its class. An affine map is given by its two shifts (in
/// half-widths of the picture), rotation, scale, stretch and shear.
struct Variation {
  /// All of the difference.
  std::array<double, 6> whole{};
  /// What is left once the figure's place, size and slant are standardised.
  std::array<double, 6> residual{};
};

/// Congeals each class of three or more 2-D images, and returns the variations of those that fit.
/// `classes` has a number from 0 for each image.
std::vector<Variation> learn_variations(const std::vector<ImageView>& images,
                                        const std::vector<int>& classes,
                                        const Execution& execution = {});

/// Classifies 2-D images by their shape, from as little as one example of each class. Each class
/// has a kernel density over latent images, and all share one over transforms.
class OneShotClassifier {
 public:
  /// `classes` has a number from 0 for each example, and skips none. The `variations` may come from
  /// other classes; with none, small transforms of any kind are taken to be likely. The examples
  /// need not outlive the call.
  OneShotClassifier(const std::vector<ImageView>& examples, const std::vector<int>& classes,
                    const std::vector<Variation>& variations = {}, const Execution& execution = {});

  int class_count() const;

  /// For each image in turn, its log-likelihood under each class, up to a constant. A blank image
  /// gets minus infinity for all.
  std::vector<double> log_likelihoods(const std::vector<ImageView>& images,
                                      const Execution& execution = {}) const;

  /// A new member of a class is an example, warped onto its own grid by a transform.
  struct Draw {
    int example;
    Transform transform;
  };
  std::vector<Draw> sample(int which_class, int count, std::uint64_t seed = 0) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace congeal
