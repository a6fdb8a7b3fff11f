#include "anchors/window.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/poses.hpp"
#include "joint/field.hpp"
#include "solve/constraint.hpp"
#include "solve/search.hpp"

namespace congeal {
namespace {

// Subjects differ in structure, so residuals are heavy-tailed and shared among neighbours.
constexpr Loss kLoss{true, 10, 14};
// The standard deviation of a window's turn, stretch and shear.
constexpr double kStrain = 0.1;
constexpr double kTolerance = 0.05;  // In pixels.
constexpr int kSweeps = 2;
// The search knows only shifts, so its highest peak is not always the best once refined.
constexpr std::size_t kPeaks = 4;

// A match has this share of the window in view, and of the template's own score. In brains, true
// matches reach 0.75 of that score or more, and nine in ten false ones stay below 0.65.
constexpr double kLeastInView = 0.7, kLeastLikeness = 0.7;
// However poor the template, half of all false matches reach nearly this score.
constexpr double kLeastScore = 0.5;
// A good place is found in this share of the images.
constexpr double kLeastFound = 0.75;
// What congealing can make of unrelated windows, which is the more the fewer they are. A place
// must beat it in mean evidence or, as a lone blob does, in mean score.
struct Chance {
  double of_many, of_two;
  double of(std::size_t count) const {
    return of_many + (of_two - of_many) * std::sqrt(2.0 / count);
  }
};
constexpr Chance kChanceEvidence{3, kBeyondChance}, kChanceScore{0.88, 0.98};
// Along a good place's weakest direction, this share of the detail is common to the images, and it
// holds this share of the strongest direction's information.
constexpr double kLeastSignal = 0.5, kLeastConditioning = 0.1;

// About the origin, with a rim for the gradients.
Samples ball(int side, int dims) {
  const Shape shape{dims == 3 ? side + 2 : 1, side + 2, side + 2};
  const Point middle = middle_of(shape);
  Image inside({shape, translation(-middle)}, 1, false);
  float* value = inside.channel(0);
  for (int z = 0; z < shape[0]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      for (int x = 0; x < shape[2]; ++x) *value++ = (Point(z, y, x) - middle).norm() < side / 2.0;
    }
  }
  return {0, 1, inside};
}

// Only the centre need be pinned down: a round blob is a good anchor, though it may turn. `even`
// and `odd` are the fields of the two halves of the table's images.
bool pins_centre(const Table& table, const Field& even, const Field& odd, Job& job) {
  const Family shifts(Model::translation, table.family.dims());
  Table detail(table.samples, shifts, 1, {}), noise(table.samples, shifts, 1, {});
  std::copy_n(table.mean.data(), table.samples.size(), detail.mean.data());
  even.noise(odd, noise);
  for (Table* one : {&detail, &noise}) {
    std::copy_n(table.weight.data(), table.samples.size(), one->weight.data());
    one->differentiate(job);
  }
  const Constraint constraint(detail, noise.hessian);
  return constraint.weakest_signal > kLeastSignal && constraint.conditioning > kLeastConditioning;
}

}  // namespace

Window::Window(const Point& centre, int side, int dims, double reach)
    : centre_(centre),
      side_(side),
      reach_(reach * side),
      samples_(ball(side, dims)),
      family_(Model::affine, dims),
      table_(samples_, family_, 1, kLoss) {
  table_.prior.setConstant(kStrain * kStrain);
  table_.prior.head(dims).setConstant(reach_ * reach_);
}

Patches Window::surroundings(const Image& image) const {
  const Lattice about_centre{image.lattice.shape, translation(-centre_)};
  const Lattice point{{1, 1, 1}, Matrix::Identity()};
  const Box box = about_centre.cover(point, side_ / 2 + int(reach_));
  return Patches(read(image.view(), {}, about_centre, box, {Tone{}}));
}

Refined Window::polish(const Patches& patches, const Matrix& start, const float* own) const {
  return refine(patches, {start}, table_, own, {family_.dims(), reach_}, kTolerance);
}

Refined Window::search(const Patches& patches, const float* own, std::size_t peaks) const {
  Refined best;
  for (const Matrix& start :
       search_starts(table_, patches.whole(), own, {Matrix::Identity()}, peaks)) {
    Refined fit = polish(patches, start, own);
    if (fit.agreement.score > best.agreement.score) best = std::move(fit);
  }
  return best;
}

Window::Match Window::judge(const Patches& patches, const Refined& fit) const {
  Buffer values(samples_.size());
  patches.sample(samples_, fit.pose, values.data());
  double in_view = 0;
  for (int i = 0; i < samples_.size(); ++i) in_view += std::isnan(values[i]) ? 0 : table_.weight[i];
  const bool held_back = map_point(fit.pose.inverse(), Point::Zero()).norm() > 0.99 * reach_;
  const double score = fit.agreement.score;
  return {centre_ + map_point(fit.pose, Point::Zero()), score,
          !held_back && score > std::max(kLeastLikeness * score_, kLeastScore) &&
              in_view > kLeastInView * table_.mass[0]};
}

Window::Match Window::find(const Image& image) const {
  const Patches patches = surroundings(image);
  return judge(patches, search(patches, nullptr, kPeaks));
}

bool Window::congeal(const std::vector<Image>& images) {
  const std::size_t count = images.size();
  Job job(kOneThread);
  std::vector<Patches> patches;
  std::vector<Buffer> values;
  std::vector<const float*> halves[2];
  for (std::size_t i = 0; i < count; ++i) {
    patches.push_back(surroundings(images[i]));
    halves[i % 2].push_back(values.emplace_back(samples_.size()).data());
  }

  std::vector<Refined> fits(count);
  Field even(samples_, 1), odd(samples_, 1), all(samples_, 1);
  for (int sweep = 0;; ++sweep) {
    PoseSum poses;
    for (const Refined& fit : fits) poses.add(fit.pose, family_.dims());
    const Matrix gauge = poses.centring(family_);
    for (std::size_t i = 0; i < count; ++i) {
      patches[i].sample(samples_, fits[i].pose *= gauge, values[i].data());
    }
    all.assign(halves[0], job), odd.assign(halves[1], job);
    (all += odd).fit(kernels::Density::student, table_, job);
    if (sweep == kSweeps) break;
    for (std::size_t i = 0; i < count; ++i) {
      fits[i] = sweep == 0 ? search(patches[i], values[i].data(), 1)
                           : polish(patches[i], fits[i].pose, values[i].data());
    }
  }

  double evidence = 0, found = 0;
  for (const Refined& fit : fits)
    score_ += fit.agreement.score / count, evidence += fit.agreement.evidence() / count;
  for (std::size_t i = 0; i < count; ++i) found += judge(patches[i], fits[i]).found;
  const bool real = evidence > kChanceEvidence.of(count) || score_ > kChanceScore.of(count);
  even.assign(halves[0], job);
  return real && found >= kLeastFound * count && pins_centre(table_, even, odd, job);
}

std::vector<float> Window::pack() const {
  const int cols = side_ + 2, step = samples_.box_shape()[2];
  std::vector<float> packed;
  for (const float* array : {table_.mean.data(), table_.weight.data()}) {
    for (int i = 0; i < samples_.size(); i += step)
      packed.insert(packed.end(), array + i, array + i + cols);
  }
  return packed;
}

void Window::unpack(const std::vector<float>& packed, double score) {
  score_ = score;
  const int cols = side_ + 2, step = samples_.box_shape()[2];
  const float* from = packed.data();
  for (float* array : {table_.mean.data(), table_.weight.data()}) {
    std::fill_n(array, samples_.size(), 0.0f);
    for (int i = 0; i < samples_.size(); i += step, from += cols)
      std::copy_n(from, cols, array + i);
  }
  Job job(kOneThread);
  table_.differentiate(job);
}

}  // namespace congeal
