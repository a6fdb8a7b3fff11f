#include "congeal/one_shot.hpp"

#include <algorithm>
#include <cmath>

#include "core/require.hpp"
#include "image/filter.hpp"
#include "image/product.hpp"
#include "image/values.hpp"
#include "recognise/canvas.hpp"
#include "recognise/density.hpp"
#include "recognise/edges.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

using namespace recognise;
using Vector = TransformDensity::Vector;

// A blur, in the canvas's pixels, that hides how an image was sampled.
constexpr double kSoftening = 0.8;
// Two members of a class differ in shape, over many pixels at once, and the prior is weighed so.
constexpr double kRedundancy = 45;
// In pixels. The elastic distance takes up what is left.
constexpr double kTolerance = 0.2;
// The scale of the kernel over latent images, at which probabilities for digits are about right.
constexpr double kBandwidth = 0.07;
// The fit and the elastic distance have already charged for most of a transform.
constexpr double kTransformWeight = 0.3;
// The nearest few examples of a class make up nearly all of its density, so only they are fitted.
constexpr std::size_t kMostFitted = 4;
// So many images are classified at a time.
constexpr int kBatch = 16 * kernels::kBlock;
constexpr int kCanvasPixels = kSide * kSide;

// Standard deviations for the shifts, in half-widths, and for the other parameters.
Vector spreads(double shift, double linear) {
  return (Vector() << shift, shift, linear, linear, linear, linear).finished();
}

TransformDensity density_of(const std::vector<Variation>& variations,
                            std::array<double, 6> Variation::* part, const Vector& guess) {
  std::vector<Vector> members;
  for (const Variation& variation : variations) {
    members.emplace_back((variation.*part).data());
    require(members.back().allFinite(), "a variation is not finite");
  }
  return {members, guess};
}

// An image, ready to be compared.
struct Latent {
  Latent() = default;
  Latent(const ImageView& view, bool plain) {
    const Figure figure(view, plain);
    if (figure.blank()) return;
    pixels = Patches(blur(figure.image, kSoftening));
    edges = edge_map(pixels.whole());
  }
  bool blank() const { return edges.channels == 0; }

  Patches pixels;
  Image edges;
};

struct Example {
  Shape shape;
  Patches pixels;
};

}  // namespace

struct OneShotClassifier::State {
  TransformDensity whole, residual;
  bool plain = false;
  std::vector<Example> examples{};
  /// The examples' edge maps, a column each.
  Eigen::MatrixXf edges{};
  /// The examples of each.
  std::vector<std::vector<int>> classes{};
  const Family family{Model::affine, 2};
  const Samples samples{0, kPixel, Image(canvas(), 0, false)};

  /// The image is the template, so that one Hessian serves all the examples.
  Table table_of(const Latent& image) const {
    Table table(samples, family, 1, {true, HUGE_VAL, kRedundancy});
    std::copy_n(image.pixels.whole().channel(0), samples.size(), table.mean.data());
    std::fill_n(table.weight.data(), samples.size(), 1.0f);
    std::fill_n(table.count.data(), samples.size(), 1.0f);
    table.prior = residual.variance();
    Job alone(kOneThread);
    table.differentiate(alone);
    return table;
  }

  /// Of the image being this example, at the likeliest transform.
  double log_kernel(const Latent& image, const Table& table, const Example& example) const {
    const Matrix pose = refine(example.pixels, {}, table, nullptr, {2}, kTolerance).pose;
    Image moved(canvas(), 1, false);
    example.pixels.sample(samples, pose, moved.channel(0));
    // What is out of the example's view is its ground, or else is no evidence.
    std::transform(moved.channel(0), moved.channel(1), table.mean.data(), moved.channel(0),
                   [&](float value, float own) {
                     return !std::isnan(value) ? value : plain ? 0 : own;
                   });
    return -elastic_distance(image.edges, edge_map(moved)) / kBandwidth -
           kTransformWeight * residual.surprise(family.deviation(pose));
  }

  /// For each block of the images, the products of their edge maps (rows) with the examples'. The
  /// maps have unit length, so the largest is the nearest.
  std::vector<Eigen::MatrixXf> likenesses(const std::vector<Latent>& images, Job& job) const {
    std::vector<Eigen::MatrixXf> blocks(whole_blocks(images.size()) / kernels::kBlock);
    job.parallel_for(blocks.size(), double(edges.size()), [&](std::size_t block) {
      Eigen::MatrixXf maps = left_factor(kernels::kBlock, kEdgeValues);
      for (std::size_t k = 0, i = block * kernels::kBlock; k < kernels::kBlock && i < images.size();
           ++k, ++i) {
        if (!images[i].blank()) maps.row(k).head(kEdgeValues) = values(images[i].edges);
      }
      blocks[block] = product(maps, edges);
    });
    return blocks;
  }

  double log_likelihood(const Latent& image, const Table& table, const Eigen::VectorXf& likeness,
                        const std::vector<int>& members) const {
    std::vector<std::pair<double, int>> nearest;
    for (const int m : members) nearest.emplace_back(-likeness[m], m);
    const std::size_t fitted = std::min(nearest.size(), kMostFitted);
    std::partial_sort(nearest.begin(), nearest.begin() + fitted, nearest.end());
    Eigen::ArrayXd logs(fitted);
    for (int k = 0; k < logs.size(); ++k)
      logs[k] = log_kernel(image, table, examples[nearest[k].second]);
    const double most = logs.maxCoeff();
    return most + std::log((logs - most).exp().sum() / double(members.size()));
  }
};

OneShotClassifier::OneShotClassifier(const std::vector<ImageView>& examples,
                                     const std::vector<int>& classes,
                                     const std::vector<Variation>& variations,
                                     const Execution& execution) {
  const int count = int(examples.size());
  require(count > 0, "the classifier needs at least one example");
  require(classes.size() == examples.size(), "there are ", classes.size(), " labels for ", count,
          " images");
  check_images(examples, "image");
  Job job(execution);
  const std::shared_ptr<State> state(
      new State{density_of(variations, &Variation::whole, spreads(0.07, 0.14)),
                density_of(variations, &Variation::residual, spreads(0.08, 0.15)),
                on_plain_ground(examples, job)});
  state->examples.resize(count);
  state->edges.resize(kEdgeValues, count);
  std::vector<char> blank(count);
  job.parallel_for(
      count, double(examples[0].grid.size()) + 20 * kCanvasPixels,
      [&](std::ptrdiff_t i) {
        Latent latent(examples[i], state->plain);
        if ((blank[i] = latent.blank())) return;
        state->edges.col(i) = values(latent.edges);
        state->examples[i] = {examples[i].grid.shape, std::move(latent.pixels)};
      },
      Job::Counts::yes);
  for (int i = 0; i < count; ++i) {
    require(!blank[i], "image ", i, " is blank, so it cannot be an example; leave it out");
    require(classes[i] >= 0 && classes[i] < count,
            "classes must be numbered from 0, with none skipped");
    state->classes.resize(std::max<std::size_t>(state->classes.size(), classes[i] + 1));
    state->classes[classes[i]].push_back(i);
  }
  for (const auto& members : state->classes) {
    require(!members.empty(), "classes must be numbered from 0, with none skipped");
  }
  state_ = state;
  job.reach(1);
}

int OneShotClassifier::class_count() const { return int(state_->classes.size()); }

std::vector<double> OneShotClassifier::log_likelihoods(const std::vector<ImageView>& images,
                                                       const Execution& execution) const {
  check_images(images, "image");
  const int classes = class_count();
  std::vector<double> logs(images.size() * classes, -HUGE_VAL);
  Job job(execution);
  for (std::size_t first = 0; first < images.size(); first += kBatch) {
    std::vector<Latent> batch(std::min<std::size_t>(kBatch, images.size() - first));
    job.parallel_for(batch.size(), 20 * kCanvasPixels,
                     [&](std::size_t k) { batch[k] = {images[first + k], state_->plain}; });
    const std::vector<Eigen::MatrixXf> blocks = state_->likenesses(batch, job);
    job.parallel_for(batch.size(), 50.0 * kCanvasPixels * classes, [&](std::size_t k) {
      if (batch[k].blank()) return;
      const Table table = state_->table_of(batch[k]);
      const Eigen::VectorXf likeness = blocks[k / kernels::kBlock].row(k % kernels::kBlock);
      for (int c = 0; c < classes; ++c) {
        logs[(first + k) * classes + c] =
            state_->log_likelihood(batch[k], table, likeness, state_->classes[c]);
      }
    });
    job.reach(0.99 * double(first + batch.size()) / double(images.size()));
  }
  job.reach(1);
  return logs;
}

std::vector<OneShotClassifier::Draw> OneShotClassifier::sample(int which_class, int count,
                                                               std::uint64_t seed) const {
  require(which_class >= 0 && which_class < class_count(), "there is no class ", which_class);
  require(count >= 0, "count must not be negative");
  const std::vector<int>& members = state_->classes[which_class];
  std::vector<Draw> draws;
  for (int i = 0; i < count; ++i) {
    Random random(seed, i);
    const int example = members[random.below(int(members.size()))];
    const Matrix picture = picture_from_index(state_->examples[example].shape);
    // The example stands for its class's mean, from which a member differs by half the variance.
    const Matrix change = state_->family.exp(state_->whole.draw(random) * std::sqrt(0.5));
    draws.push_back({example, to_transform(picture.inverse() * change * picture, 2)});
  }
  return draws;
}

}  // namespace congeal
