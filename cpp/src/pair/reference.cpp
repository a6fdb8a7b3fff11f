#include "pair/reference.hpp"

#include <algorithm>
#include <cmath>

#include "image/features.hpp"
#include "solve/focus.hpp"

namespace congeal {
namespace {

// Few pixels make for a wide basin.
constexpr double kCoarsestSide = 12;
constexpr double kMostChecked2d = 90 * 90, kMostChecked3d = 36 * 36 * 36;
// Full resolution gets these many samples, and more for each parameter; or this share of its
// pixels.
constexpr double kBaseSamples = 10000, kSamplesPerParameter = 5000, kSampledShare = 0.025;
constexpr double kDenser = 16;
// The standard deviation of the prior on each parameter. It only keeps a lost pose in shape.
constexpr double kPriorWidth = 0.5;
// Features that do not yet match leave structure; grey levels that do leave noise and outliers.
constexpr double kFeatureRedundancy = 8;
constexpr Loss kGreyLoss{true, 6, 2};

int checked_level(const Frame& frame) {
  const double most = frame.grid().dims() == 2 ? kMostChecked2d : kMostChecked3d;
  int level = frame.levels() - 1;
  while (level > 0 &&
         (level == frame.levels() - 1 || frame.wanted(level - 1).lattice.size() <= most))
    --level;
  return level;
}

// The level whose size is nearest, by ratio, to what the network was trained on.
int network_level(const Frame& frame, const Network& network) {
  const double trained = network.side() * network.side();
  int level = frame.levels() - 1;
  while (level > 0 && frame.wanted(level).lattice.size() < trained / 2) --level;
  return frame.grid().dims() == 2 && frame.wanted(level).lattice.size() >= trained / 4 ? level : -1;
}

}  // namespace

Level::Level(Samples where, const Patches& features, const Family& family, Loss loss)
    : samples(std::move(where)), table(samples, family, features.channels(), loss) {
  table.prior.setConstant(kPriorWidth * kPriorWidth);
  Job job(kOneThread);
  table.assign(features, job);
}

Reference::Reference(const MaskedImage& input, Model model, const Network& cascade,
                     const Execution& threads)
    : frame(input.image.grid, input.mask, kCoarsestSide),
      family(model, frame.grid().dims()),
      network(cascade),
      execution(threads),
      checked(checked_level(frame)),
      network_input(network_level(frame, network)),
      input_(input) {}

const Picture& Reference::picture() const {
  std::call_once(pictured_,
                 [&] { picture_.emplace(input_, frame, frame.place(frame.grid(), nullptr)); });
  return *picture_;
}

template <class Make>
const Levels& Reference::get(Lazy& lazy, Make make) const {
  std::call_once(lazy.once, [&] { make(lazy.levels); });
  return lazy.levels;
}

int Reference::input_level(Method method, int k) const {
  return method == Method::clkn ? network_input : frame.levels() - 1 - k;
}

std::vector<Image> Reference::features(const Picture& of, Method method, const Matrix& pose) const {
  const auto facing = [&](int k) {
    const Lattice& own = picture().lattice(input_level(method, k));
    return of.facing(input_level(method, k), {own.shape, pose * own.frame_from_index});
  };
  std::vector<Image> levels;
  if (method == Method::clkn) {
    const Image grey = mean_channel(facing(0));
    for (int k = 0; k < int(network.levels().size()); ++k)
      levels.push_back(learned_features(grey, network, k));
  } else {
    for (int k = 0; k < std::max(frame.levels() - 1 - checked, 1); ++k)
      levels.push_back(local_contrast(facing(k)));
  }
  return levels;
}

const Levels& Reference::coarse(Method method) const {
  const bool learned = method == Method::clkn;
  return get(learned ? learned_ : contrast_, [&](Levels& levels) {
    for (Image& own : features(picture(), method, Matrix::Identity())) {
      const int k = int(levels.size()), level = input_level(method, k);
      // With a mask, only the box around it.
      const Lattice box = own.lattice.crop(own.lattice.cover(frame.wanted(level).lattice, 0));
      Samples samples(level, frame.pixel(level) * (learned ? network.stride(k) : 1),
                      Image(box, 0, false));
      levels.push_back(std::make_unique<Level>(std::move(samples), Patches(std::move(own)), family,
                                               Loss{!learned, HUGE_VAL, kFeatureRedundancy}));
    }
  });
}

std::unique_ptr<const Level> Reference::below(const Level& coarser, double boost) const {
  const int level = coarser.samples.level() - 1;
  const double fewest = std::max(kBaseSamples + kSamplesPerParameter * family.size(),
                                 kSampledShare * frame.grid().size());
  Samples samples = focus(coarser.samples, coarser.table.information_map().data(),
                          {0, level == 0 ? boost * fewest : 0}, level, frame.wanted(level));
  // Under a richer model the bias varies over the image, and cancels by itself.
  if (family.model() <= Model::rigid) samples.stagger();
  const Patches features = picture().intensity(samples, Matrix::Identity(), picture().tones);
  return std::make_unique<Level>(std::move(samples), features, family, coarser.table.loss);
}

const Levels& Reference::intensity() const {
  return get(intensity_, [&](Levels& levels) {
    Samples samples(checked, frame.pixel(checked), frame.wanted(checked));
    const Patches features = picture().intensity(samples, Matrix::Identity(), picture().tones);
    levels.push_back(std::make_unique<Level>(std::move(samples), features, family, kGreyLoss));
    for (int level = checked; level > 0; --level) levels.push_back(below(*levels.back(), 1));
  });
}

const Level& Reference::dense() const {
  return *get(dense_, [&](Levels& levels) {
    levels.push_back(below(*intensity().rbegin()[1], kDenser));
  })[0];
}

}  // namespace congeal
