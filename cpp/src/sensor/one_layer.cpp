#include "sensor/one_layer.hpp"

#include "image/filter.hpp"
#include "image/margins.hpp"
#include "sensor/sheet.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

// The fit is made without what is broader than this blur. Of a level with longer sides than these,
// only the middle is looked at, and that tells only of shifts.
constexpr int kMostSide = 256;
constexpr double kBroad = 3;
constexpr double kTolerance = 0.01;  // In a level's pixels.
// If there are two layers, a richer model hardly ever mends this share of what shifts leave.
constexpr double kPlainlyMended = 0.3;
// Interpolation leaves one layer moving by less than this many pixels.
constexpr double kLeftOver = 0.15;

struct PlainFit {
  /// From the first member to each frame.
  std::vector<Matrix> poses;
  double mended;
};

// A spline keeps the sheet's detail.
Image at_rest(const Image& sheet, const Matrix& pose) {
  Image whole = zeros(sheet.lattice);
  values(whole) = values(sheet);
  fill_missing(whole.channel(0), whole.lattice.shape);
  const Matrix& frame_from_index = sheet.lattice.frame_from_index;
  sample_spline(spline_coefficients(whole), 0, frame_from_index.inverse() * pose * frame_from_index,
                sheet.lattice.shape, whole.channel(0));
  fill_missing(whole.channel(0), whole.lattice.shape);
  return whole;
}

PlainFit fit_plainly(const Film& film, const Sighting& seen, Model model) {
  const Family family(std::max(model, Model::affine), 2);
  const std::size_t anchor = seen.members.front();
  std::vector<Matrix> poses(film.levels[0].size(), Matrix::Identity());
  double by_shifts = 0, by_model = 0;
  Job job(kOneThread);
  for (auto sheets = film.levels.rbegin(); sheets != film.levels.rend(); ++sheets) {
    const Lattice& lattice = sheets->front().lattice;
    const bool whole = sheets == film.levels.rbegin() || lattice.size() <= kMostSide * kMostSide;
    Box box{{}, lattice.shape};
    for (int a = 1; a < 3 && !whole; ++a)
      box.shape[a] = std::min(box.shape[a], kMostSide),
      box.corner[a] = (lattice.shape[a] - box.shape[a]) / 2;
    const auto detail = [&](std::size_t i) {
      return Patches(finer_than(read((*sheets)[i].view(), {}, lattice, box, {Tone{}}), kBroad));
    };
    const Samples samples(0, lattice.spacing()[2], Image(lattice.crop(box), 0, false));
    Table table(samples, family, 1, {true});
    table.assign(detail(anchor), job);
    if (whole) by_shifts = by_model = 0;
    for (const std::size_t i : seen.members) {
      if (i == anchor) continue;
      const Patches moved = detail(i);
      const auto fit = [&](const Matrix& start, int free) {
        return refine(moved, {start, Descent(free)}, table, nullptr, {2}, kTolerance);
      };
      const Refined found = fit(poses[i], whole ? family.size() : 2);
      poses[i] = found.pose;
      if (!whole) continue;
      by_model += 1 - found.agreement.score;
      by_shifts += 1 - fit(translation(map_point(found.pose, Point::Zero())), 2).agreement.score;
    }
  }
  return {poses, 1 - by_model / by_shifts};
}

}  // namespace

bool is_one_layer(const Film& film, const Sighting& seen, const Effort& effort, Model model) {
  const auto [poses, mended] = fit_plainly(film, seen, model);
  if (mended > kPlainlyMended) return true;
  std::vector<Image> sheets;
  for (const std::size_t i : seen.members) sheets.push_back(at_rest(film.levels[0][i], poses[i]));
  const Sighting rest = Film(std::move(sheets)).sight(effort);
  return rest.members.empty() ||
         rest.track.reach() < kLeftOver * film.levels[0][0].lattice.spacing()[2];
}

}  // namespace congeal
