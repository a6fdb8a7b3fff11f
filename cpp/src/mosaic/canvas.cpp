#include "mosaic/canvas.hpp"

#include <cmath>
#include <cstdint>

#include "core/require.hpp"

namespace congeal::mosaics {
namespace {

constexpr double kMostPixels = 2147483647;
// Perspective may enlarge the images to this many times their own area.
constexpr int kMostGrowth = 30;

double area(const Bounds& box) { return (box.sizes()[1] + 1) * (box.sizes()[2] + 1); }

}  // namespace

int choose_reference(const Sheets& sheets, const std::vector<Matrix>& poses,
                     const std::vector<int>& members) {
  constexpr std::size_t kEnough = 64;
  constexpr double kBeyondHorizon = 100, kPerImageAway = 1e-4;
  int best = members[0];
  double least = HUGE_VAL;
  for (const int candidate : members) {
    const Matrix to_plane = poses[candidate].inverse();
    const Point centre = sheets[candidate].centre();
    double cost = 0;
    for (std::size_t k = 0; k < members.size(); k += members.size() / kEnough + 1) {
      const Sheet& sheet = sheets[members[k]];
      const Matrix pose = to_plane * poses[members[k]];
      for (const Point& corner : sheet.corners()) {
        const double growth = stretch(pose, corner);
        cost += growth > 0 ? std::pow(std::log(growth), 2) : kBeyondHorizon;
      }
      const double away = (map_point(pose, sheet.centre()) - centre).norm() / (centre.norm() + 1);
      cost += kPerImageAway * std::min(away * away, 1e6);
    }
    if (cost < least) least = cost, best = candidate;
  }
  return best;
}

void check_canvas(const Bounds& bounds, const char* cure) {
  require(area(bounds) <= kMostPixels, "the mosaic would be ", std::round(bounds.sizes()[1] + 1),
          " x ", std::round(bounds.sizes()[2] + 1), " pixels, and the limit is 2^31 in all; ",
          cure);
}

void draw_canvas(const Sheets& sheets, const std::vector<Matrix>& poses, MosaicLayout& layout) {
  constexpr const char* kNarrower =
      "; leave out the outermost images, or choose a reference nearer the middle";
  const Matrix to_plane = poses[layout.reference].inverse();
  std::vector<Matrix> on_plane(sheets.size(), Matrix::Identity());
  Bounds all = sheets[layout.reference].bounds(Matrix::Identity());
  double own = 0, drawn = 0;
  for (int i = 0; i < int(sheets.size()); ++i) {
    if (!layout.placed[i]) continue;
    if (i != layout.reference) on_plane[i] = to_plane * poses[i];
    const Bounds box = sheets[i].bounds(on_plane[i]);
    require(!box.isEmpty(), "the view is too wide for a plane: image ", i,
            " reaches 90 degrees or more from the reference, image ", layout.reference, kNarrower);
    all.extend(box), drawn += area(box), own += double(sheets[i].lattice(0).size());
  }
  require(drawn <= kMostGrowth * own, "the view is too wide for a plane: on that of image ",
          layout.reference, " the images cover ", std::round(drawn / own),
          " times their own area, and the limit is ", kMostGrowth, kNarrower);

  // Whole pixels from the reference, so that its own are copied exactly.
  all = {all.min().array().round().matrix(), all.max().array().round().matrix()};
  check_canvas(all, "reduce the images, or make it in parts");
  layout.grid = Grid(int(all.sizes()[1]) + 1, int(all.sizes()[2]) + 1);
  layout.transforms.assign(sheets.size(), Transform(2));
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    if (!layout.placed[i]) continue;
    Matrix pose = translation(-all.min()) * on_plane[i];
    pose.bottomRightCorner<3, 3>() /= double(pose(3, 3));
    layout.transforms[i] = to_transform(pose, 2);
  }
}

}  // namespace congeal::mosaics
