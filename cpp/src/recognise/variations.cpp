#include <map>

#include "congeal/congeal.hpp"
#include "congeal/one_shot.hpp"
#include "core/require.hpp"
#include "geometry/poses.hpp"
#include "recognise/canvas.hpp"

namespace congeal {
namespace {

using namespace recognise;

// Two images split their difference whether or not they match, and more than the most add little.
constexpr std::size_t kFewestMembers = 3, kMostMembers = 100;
// Without these, a figure that is nearly symmetric may be turned over, and a stroke slid along.
constexpr Bounds kBounds{kSide / 8.0, 30, 1.5};

// The poses' parameters, once their mean is the identity.
std::vector<std::array<double, 6>> about_mean(const std::vector<Matrix>& poses) {
  const Family family(Model::affine, 2);
  PoseSum sum;
  for (const Matrix& pose : poses) sum.add(pose, 2);
  const Matrix gauge = sum.centring(family);
  std::vector<std::array<double, 6>> parameters(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    std::copy_n(family.deviation(poses[i] * gauge).data(), 6, parameters[i].begin());
  }
  return parameters;
}

std::vector<Variation> congeal_class(const std::vector<ImageView>& members, bool plain) {
  std::vector<Figure> figures;
  std::vector<ImageView> views;
  for (const ImageView& member : members) {
    figures.emplace_back(member, plain);
    if (figures.back().blank()) {
      figures.pop_back();
    } else {
      views.emplace_back(figures.back().image.channel(0), Grid(kSide, kSide));
    }
  }
  if (views.size() < kFewestMembers) return {};
  CongealOptions options;
  options.set_bounds(kBounds);
  options.execution = kOneThread;
  const CongealResult result = congeal(views, options);

  const Matrix& frame = canvas().frame_from_index;
  std::vector<Matrix> residuals, wholes;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (result.status[i] != Status::ok) continue;
    residuals.push_back(frame * (frame * to_matrix(result.transforms[i])).inverse());
    wholes.push_back(figures[i].standard.inverse() * residuals.back());
  }
  const auto whole = about_mean(wholes), residual = about_mean(residuals);
  std::vector<Variation> variations;
  for (std::size_t i = 0; i < whole.size(); ++i) variations.push_back({whole[i], residual[i]});
  return variations;
}

}  // namespace

std::vector<Variation> learn_variations(const std::vector<ImageView>& images,
                                        const std::vector<int>& classes,
                                        const Execution& execution) {
  require(classes.size() == images.size(), "there are ", classes.size(), " labels for ",
          images.size(), " images");
  check_images(images, "image");
  std::map<int, std::vector<ImageView>> by_class;
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::vector<ImageView>& members = by_class[classes[i]];
    if (members.size() < kMostMembers) members.push_back(images[i]);
  }
  std::vector<std::vector<ImageView>> groups;
  for (auto& [number, members] : by_class) {
    if (members.size() >= kFewestMembers) groups.push_back(std::move(members));
  }
  if (groups.empty()) return {};

  Job job(execution);
  const bool plain = on_plain_ground(images, job);
  std::vector<std::vector<Variation>> found(groups.size());
  job.parallel_for(
      std::ptrdiff_t(groups.size()), 100.0 * kSide * kSide,
      [&](std::ptrdiff_t g) { found[g] = congeal_class(groups[g], plain); }, Job::Counts::yes);
  std::vector<Variation> variations;
  for (const auto& some : found) variations.insert(variations.end(), some.begin(), some.end());
  return variations;
}

}  // namespace congeal
