#include <algorithm>
#include <cmath>

#include "anchors/region.hpp"
#include "anchors/window.hpp"
#include "congeal/align.hpp"
#include "core/require.hpp"
#include "image/pyramid.hpp"

namespace congeal {
namespace {

// How far from where it is expected an anchor is looked for, as a share of its window's width.
constexpr double kReach = 0.7;
// An image shows the same kind of thing if this share of the anchors is found in it.
constexpr double kLeastFound = 0.6;
// A miss of this share of a window's width halves an anchor's say in the fit.
constexpr double kKnee = 0.25;
// Where the anchors leave the fit free, the alignment of the whole image holds it, as firmly as
// this many anchors a window apart would.
constexpr double kHold = 0.1;
constexpr int kReweightings = 10;
// The whole image is aligned at about this many pixels a side.
constexpr double kRoughSide2d = 64, kRoughSide3d = 24;

void check(const Anchors& anchors, const ImageView& image) {
  check_view(image, "the image");
  check_grid(anchors.grid, "the anchors' grid");
  check_grid(anchors.mean_grid, "the anchors' mean");
  const int dims = anchors.grid.dims();
  require(image.channels == 1, "the image must have one channel");
  require(image.grid.dims() == dims, "the image is ", image.grid.dims(), "-D but the anchors are ",
          dims, "-D");
  const auto whole = [&](const Anchor& anchor) {
    return double(anchor.window.size()) == 2 * std::pow(anchors.side + 2.0, dims);
  };
  require(anchors.side > 0 && anchors.side % 2 == 1 && anchors.mean_grid.dims() == dims &&
              std::ptrdiff_t(anchors.mean.size()) == anchors.mean_grid.size() &&
              std::all_of(anchors.anchors.begin(), anchors.anchors.end(), whole),
          "the anchors' arrays do not fit their grids; make them with find_anchors");
  // No array has the grid's size, so only the mean, which holds all of it, can vouch for that.
  const Matrix mean_from_grid =
      checked_inverse(to_matrix(anchors.mean_grid.world_from_index), "the anchors' mean") *
      to_matrix(anchors.grid.world_from_index);
  const Point last = map_point(mean_from_grid, to_point(anchors.grid.shape) - Point::Ones());
  require((last.array() <= to_point(anchors.mean_grid.shape).array()).all(),
          "the anchors' grid reaches beyond their mean; make them with find_anchors");
}

// From the image's indices to the region's, found on small copies. Its status is of little use: two
// subjects need not pass the check of a pair, and the anchors are a better one.
AlignResult align_roughly(const Anchors& anchors, const ImageView& image) {
  const int dims = anchors.grid.dims();
  const ImageView mean(anchors.mean.data(), anchors.mean_grid);
  const Lattice placed{mean.grid.shape, to_matrix(mean.grid.world_from_index)};
  const double pixel = std::pow(placed.spacing().prod() * placed.size(), 1.0 / dims) /
                       (dims == 3 ? kRoughSide3d : kRoughSide2d);
  const auto shrunk = [&](const ImageView& view) {
    const Matrix world_from_index = to_matrix(view.grid.world_from_index);
    return Pyramid(view, {}, world_from_index, unit_tones(view, {}), pixel, 1).read(0);
  };
  const auto in_world = [&](const Image& copy) {
    ImageView view = copy.view();
    view.grid.world_from_index = to_transform(copy.lattice.frame_from_index, dims);
    return view;
  };
  const Image small_image = shrunk(image), small_mean = shrunk(mean);
  const ImageView source = in_world(small_image), target = in_world(small_mean);

  AlignOptions options;
  options.model = Model::affine;
  options.scanner = anchors.scanner;
  options.execution = kOneThread;
  AlignResult result = align({source}, {target}, {}, options);
  if (!result.transform) return result;
  result.transform = anchors.grid.world_from_index.inverse() * target.grid.world_from_index *
                     *result.transform * source.grid.world_from_index.inverse() *
                     image.grid.world_from_index;
  return result;
}

// The affine map that takes the anchors' centres to their matches, under Cauchy's loss.
Matrix fit_affine(const std::vector<Point>& centres, const std::vector<Window::Match>& matches,
                  int side) {
  Point middle = Point::Zero();
  for (const Point& centre : centres) middle += centre / double(centres.size());
  const Matrix to_local = scaling(Point::Constant(1.0 / side)) * translation(-middle);
  Eigen::Matrix<double, 4, 3> flow = Eigen::Matrix<double, 4, 3>::Zero();
  for (int round = 0; round < kReweightings; ++round) {
    Eigen::Matrix4d normal = Eigen::Vector4d(kHold, kHold, kHold, 1e-9).asDiagonal();
    Eigen::Matrix<double, 4, 3> pull = Eigen::Matrix<double, 4, 3>::Zero();
    for (std::size_t k = 0; k < centres.size(); ++k) {
      if (!matches[k].found) continue;
      const Eigen::Vector4d local = to_local * centres[k].homogeneous();
      const Point shift = matches[k].point - centres[k];
      const double miss = (shift - flow.transpose() * local).norm() / (kKnee * side);
      const Eigen::Vector4d weighted = local / (1 + miss * miss);
      normal += weighted * local.transpose(), pull += weighted * shift.transpose();
    }
    flow = normal.inverse() * pull;
  }
  Matrix fit = Matrix::Identity();
  fit.topRows<3>() += flow.transpose() * to_local;
  return fit;
}

Status verdict(const std::vector<Window::Match>& matches, int dims) {
  const auto found = std::count_if(matches.begin(), matches.end(), [](auto& m) { return m.found; });
  if (found < kLeastFound * matches.size()) return Status::no_match;
  return found > dims ? Status::ok : Status::underconstrained;
}

}  // namespace

Location locate_anchors(const Anchors& anchors, const ImageView& image,
                        const Execution& execution) {
  check(anchors, image);
  const int dims = anchors.grid.dims();
  const std::size_t count = anchors.anchors.size();
  Job job(execution);

  const Matrix world_from_region = to_matrix(anchors.grid.world_from_index);
  const Matrix region_from_world = checked_inverse(world_from_region, "the anchors' grid");
  const AlignResult whole = align_roughly(anchors, image);
  job.reach(0.5);
  Location location{whole.status, {}, std::vector<Sighting>(count, {{NAN, NAN, NAN}})};
  if (!whole.transform) return location;
  const Matrix region_from_image = to_matrix(*whole.transform);
  const Image contrast = contrast_on(anchors.grid, image, region_from_image);

  std::vector<Point> centres;
  for (const Anchor& anchor : anchors.anchors)
    centres.push_back(map_point(region_from_world, from_position(anchor.point, dims)));
  std::vector<Window::Match> matches(count);
  // The second search starts where the anchors of the first point to.
  Matrix fit = Matrix::Identity();
  for (int pass = 0; pass < 2; ++pass) {
    job.parallel_for(count, Window::kCost, [&](std::size_t k) {
      const Point expected = map_point(fit, centres[k]);
      if (matches[k].found && (matches[k].point - expected).norm() < kKnee * anchors.side) return;
      Window window(expected, anchors.side, dims, kReach);
      window.unpack(anchors.anchors[k].window, anchors.anchors[k].score);
      const Window::Match match = window.find(contrast);
      if (!matches[k].found || (match.found && match.score > matches[k].score)) matches[k] = match;
    });
    fit = fit_affine(centres, matches, anchors.side);
  }

  const Matrix to_own_world = to_matrix(image.grid.world_from_index) * region_from_image.inverse();
  location.status = verdict(matches, dims);
  if (location.status == Status::no_match) fit.setIdentity();
  location.transform = to_transform(world_from_region * (to_own_world * fit).inverse(), dims);
  for (std::size_t k = 0; k < count; ++k) {
    const bool found = matches[k].found && location.status != Status::no_match;
    const Point point = found ? matches[k].point : map_point(fit, centres[k]);
    location.sightings[k] = {to_position(map_point(to_own_world, point), dims), matches[k].score,
                             found};
  }
  job.reach(1);
  return location;
}

}  // namespace congeal
