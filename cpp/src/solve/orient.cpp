#include "solve/orient.hpp"

#include "image/filter.hpp"
#include "image/pyramid.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

/// Rotations within about 15 degrees of any other. In 3-D they lie on a super-Fibonacci spiral
/// (Alexa 2022).
std::vector<Matrix> all_rotations(int dims) {
  const int count = dims == 2 ? 18 : 600;
  std::vector<Matrix> turns;
  for (int i = 0; i < count; ++i) {
    const double share = (i + 0.5) / count, angle = 2 * EIGEN_PI * (i + 0.5);
    const double a = angle / std::sqrt(2), b = angle / 1.533751168755204, r = std::sqrt(share),
                 s = std::sqrt(1 - share);
    const Eigen::Quaterniond turn =
        dims == 2 ? Eigen::Quaterniond(Eigen::AngleAxisd(angle / count, Point::UnitX()))
                  : Eigen::Quaterniond(r * std::sin(a), r * std::cos(a), s * std::sin(b),
                                       s * std::cos(b));
    turns.push_back(linear_map(turn.toRotationMatrix()));
  }
  return turns;
}

/// Cubic pixels around a body of radius 1.
Samples around_body(int dims, double pixel) {
  constexpr double kHalfWidth = 1.6;
  const int side = int(std::lround(2 * kHalfWidth / pixel));
  const Shape shape{dims == 3 ? side : 1, side, side};
  const Matrix placed =
      scaling({dims == 3 ? pixel : 1, pixel, pixel}) * translation(-middle_of(shape));
  return {0, pixel, Image({shape, placed}, 0, false)};
}

}  // namespace

Sketch::Sketch(const ImageView& view, const ImageView& mask) {
  constexpr double kSide[] = {90, 50};  // In 2-D and 3-D.
  const int dims = view.grid.dims();
  const Lattice lattice{view.grid.shape, to_matrix(view.grid.world_from_index)};
  checked_inverse(lattice.frame_from_index, "an image's affine");
  ImageView first = view;
  first.channels = 1;
  const double pixel =
      std::pow(std::abs(lattice.frame_from_index.determinant()) * lattice.size(), 1.0 / dims) /
      kSide[dims - 2];
  image = Pyramid(first, mask, lattice.frame_from_index, unit_tones(first, mask), pixel, 1).read(0);
  const Foreground body(image);
  centre =
      body.radius > 0 ? body.centre : map_point(lattice.frame_from_index, middle_of(lattice.shape));
  radius = body.radius,
  threshold = (body.ground + 2 * body.threshold) / 3;  // The scalp is dim where the coil is far.
  image.lattice.frame_from_index = translation(-centre) * image.lattice.frame_from_index;
}

Orienter::Scale::Scale(const Sketch& fixed, const Family& family, double pixels_in_radius,
                       double unit)
    : samples(around_body(family.dims(), 1 / pixels_in_radius)),
      table(samples, family, 1, {true, 10, 8}) {
  Job job(kOneThread);
  table.assign(features(fixed, unit), job);
}

Patches Orienter::Scale::features(const Sketch& sketch, double unit) const {
  const Image reduced = reduce(sketch.image, samples.pixel() * unit);
  Lattice lattice = reduced.lattice;
  lattice.frame_from_index.topRows<3>().bottomRows(table.family.dims()) /= unit;
  return Patches(read(reduced.view(), {}, lattice, {{}, lattice.shape}, standard_tones(reduced)));
}

Orienter::Orienter(const Sketch& fixed, Model model, int dims)
    : centre_(fixed.centre),
      unit_(fixed.radius),
      family_(std::min(model, Model::rigid), dims),
      coarse_(fixed, family_, dims == 3 ? 5 : 10, unit_),
      fine_(fixed, family_, dims == 3 ? 10 : 20, unit_) {}

Orienter::Found Orienter::find(const Sketch& moving, bool wide) const {
  constexpr int kTried = 16, kFollowed = 3;
  constexpr double kClearly = 1.15;  // Times the evidence: a brain also fits itself turned over.
  constexpr double kTolerance = 0.05;
  const Patches coarse = coarse_.features(moving, unit_), fine = fine_.features(moving, unit_);
  const Limits free{family_.dims()};
  const auto best_of = [&](const std::vector<Matrix>& starts, std::size_t followed) {
    std::vector<Refined> rough;
    for (const Matrix& start : starts)
      rough.push_back(refine(coarse, {start}, coarse_.table, nullptr, free, kTolerance));
    std::stable_sort(rough.begin(), rough.end(), [](auto& a, auto& b) {
      return a.agreement.significance > b.agreement.significance;
    });
    Refined best;
    for (std::size_t k = 0; k < std::min(followed, rough.size()); ++k) {
      const Refined fit = refine(fine, {rough[k].pose}, fine_.table, nullptr, free, kTolerance);
      if (fit.agreement.evidence() > best.agreement.evidence()) best = fit;
    }
    return best;
  };
  Refined best = best_of({Matrix::Identity(), translation((centre_ - moving.centre) / unit_)}, 1);

  if (wide && family_.size() > family_.dims()) {
    std::vector<std::pair<double, Matrix>> turns;
    Buffer values(coarse_.samples.size());
    for (const Matrix& turn : all_rotations(family_.dims())) {
      coarse.sample(coarse_.samples, turn, values.data());
      turns.emplace_back(agreement(coarse_.table, values.data(), nullptr).score, turn);
    }
    std::stable_sort(turns.begin(), turns.end(),
                     [](auto& a, auto& b) { return a.first > b.first; });
    std::vector<Matrix> starts;
    for (int k = 0; k < kTried; ++k) starts.push_back(turns[k].second);
    const Refined turned = best_of(starts, kFollowed);
    if (turned.agreement.evidence() > kClearly * best.agreement.evidence()) best = turned;
  }
  best.pose.topRightCorner<3, 1>() *= unit_;
  return {best.pose, best.agreement.score};
}

}  // namespace congeal
