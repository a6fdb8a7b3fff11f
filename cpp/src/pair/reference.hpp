#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "pair/picture.hpp"
#include "solve/table.hpp"

namespace congeal {

/// One level of features of the image that stays put, ready for another to step towards.
struct Level {
  Samples samples;
  Table table;

  Level(Samples where, const Patches& features, const Family& family, Loss loss);
};
using Levels = std::vector<std::unique_ptr<const Level>>;

/// The image of a pair that stays put, and whose gradients make the Jacobian. Its levels are made
/// when first asked for, and it may serve many threads at once.
class Reference {
 public:
  Reference(const MaskedImage& input, Model model, const Network& cascade,
            const Execution& threads);

  const Frame frame;
  const Family family;
  const Network& network;
  /// For the work on one pair.
  const Execution execution;
  /// The level at which a coarse alignment is checked: all of it, and some thousands of pixels.
  const int checked;
  /// The level that the network reads, or -1 if the image is a volume or too small.
  const int network_input;

  const Picture& picture() const;
  /// A picture's features at each of a method's levels, as they look under a pose near `pose`.
  std::vector<Image> features(const Picture& of, Method method, const Matrix& pose) const;
  /// Each from coarse to fine. For `lk`, local contrast on the levels above `checked`; for `clkn`,
  /// the network's levels.
  const Levels& coarse(Method method) const;
  /// Grey levels, from `checked` down. Large levels are sampled where they have most detail.
  const Levels& intensity() const;
  /// The same at full resolution, sampled many times as densely, for noisy images.
  const Level& dense() const;

 private:
  struct Lazy {
    std::once_flag once;
    Levels levels;
  };
  template <class Make>
  const Levels& get(Lazy& lazy, Make make) const;
  int input_level(Method method, int k) const;
  std::unique_ptr<const Level> below(const Level& coarser, double boost) const;

  const MaskedImage input_;
  mutable std::once_flag pictured_;
  mutable std::optional<Picture> picture_;
  mutable Lazy contrast_, learned_, intensity_, dense_;
};

}  // namespace congeal
