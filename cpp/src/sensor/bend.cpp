#include "sensor/bend.hpp"

#include "image/filter.hpp"
#include "image/margins.hpp"
#include "sensor/sheet.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

// The fit is made on levels of up to this many pixels, without what is broader than this blur.
constexpr std::ptrdiff_t kMostPixels = 1 << 16;
constexpr double kBroad = 3;
constexpr double kTolerance = 0.03;  // In a level's pixels.
// Of the mismatch that the best shifts leave, bends mend less than the first share by chance, and
// hardly ever the second if there are two layers. Noise hides what they mend.
constexpr double kLeastMended = 0.05, kPlainlyMended = 0.3;

struct Bends {
  /// From the first member to each frame.
  std::vector<Matrix> poses;
  double mended;
};

// The sheet as it would be had it only shifted. A spline keeps its detail.
Image unbent(const Image& sheet, const Matrix& pose) {
  Image whole = seen_under(sheet, Matrix::Identity(), 0);
  if (sheet.has_missing) fill_missing(whole.channel(0), whole.lattice.shape);
  whole.has_missing = false;
  const Matrix& frame_from_index = sheet.lattice.frame_from_index;
  const Matrix bend = pose * translation(-map_point(pose, Point::Zero()));
  sample_spline(spline_coefficients(whole), 0, frame_from_index.inverse() * bend * frame_from_index,
                sheet.lattice.shape, whole.channel(0));
  fill_missing(whole.channel(0), whole.lattice.shape);
  return whole;
}

Bends fit_bends(const Film& film, const Sighting& seen, Model model) {
  const Family family(std::max(model, Model::affine), 2);
  const std::size_t anchor = seen.members.front();
  std::vector<Matrix> poses(film.levels[0].size(), Matrix::Identity());
  double by_shifts = 0, by_model = 0;
  Job job(kOneThread);
  for (auto sheets = film.levels.rbegin(); sheets != film.levels.rend(); ++sheets) {
    const Lattice& lattice = sheets->front().lattice;
    if (sheets != film.levels.rbegin() && lattice.size() > kMostPixels) break;
    const auto detail = [&](std::size_t i) { return Patches(finer_than((*sheets)[i], kBroad)); };
    const Samples samples(0, lattice.spacing()[2], Image(lattice, 0, false));
    Table table(samples, family, 1, {true});
    table.assign(detail(anchor), job);
    by_shifts = by_model = 0;
    for (const std::size_t i : seen.members) {
      if (i == anchor) continue;
      const Patches moved = detail(i);
      const Refined bent = refine(moved, {poses[i]}, table, nullptr, {2}, kTolerance);
      const Matrix shift = translation(map_point(poses[i] = bent.pose, Point::Zero()));
      by_model += 1 - bent.agreement.score;
      by_shifts +=
          1 - refine(moved, {shift, Descent(2)}, table, nullptr, {2}, kTolerance).agreement.score;
    }
  }
  return {poses, 1 - by_model / by_shifts};
}

}  // namespace

bool is_one_bent_layer(const Film& film, const Sighting& seen, const Effort& effort, Model model) {
  const auto [poses, mended] = fit_bends(film, seen, model);
  if (!(mended > kLeastMended)) return false;
  if (mended > kPlainlyMended) return true;

  std::vector<Image> sheets;
  for (std::size_t i = 0; i < poses.size(); ++i)
    sheets.push_back(unbent(film.levels[0][i], poses[i]));
  const Film straight(std::move(sheets));
  const Sighting again = straight.sight(effort);
  return again.members.size() < 2 || !straight.is_marked(again, effort.side);
}

}  // namespace congeal
