// Directions and descriptors are those of SIFT (Lowe 2004), the latter with square roots
// (Arandjelovic and Zisserman 2012), taken from small resampled patches.
#include "image/keypoints.hpp"

#include <algorithm>
#include <cmath>

#include "image/features.hpp"
#include "image/pyramid.hpp"
#include "image/scale_space.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

using kernels::kDirections;
using kernels::kPatch;
static_assert(Keypoints::kLength == kernels::kDescriptor);

// The distance between a patch's samples, in units of the blob's scale.
constexpr double kDirectionStep = 0.7, kDescriptorStep = 1.1;
// A second direction with this share of the best one's votes makes a second keypoint.
constexpr float kRivalShare = 0.8f;
// Pixels whose sides differ by less than this share are taken as they are.
constexpr double kNearlySquare = 0.05;
// Blobs are described in groups, each a task of about this many pixels' work.
constexpr int kGroup = 64;
constexpr double kGroupPixels = 5e4;

// In square pixels, on a lattice whose frame is the view's indices.
Image read_grey(const ImageView& view, const ImageView& mask, double most_pixels) {
  const Point sides = pixel_shape(to_matrix(view.grid.world_from_index));
  int level = 0;
  while (std::ldexp(double(view.grid.size()), -2 * level) > most_pixels) ++level;
  Image grey = mean_channel(
      Pyramid(view, mask, scaling(sides), unit_tones(view, mask), 1, level + 1).read(level));
  const Point spacing = grey.lattice.spacing();
  grey.lattice.frame_from_index = scaling(spacing.cwiseQuotient(sides));
  const Point steps{1, std::ldexp(1 / spacing[1], level), std::ldexp(1 / spacing[2], level)};
  const Point extent = (to_point(grey.lattice.shape) - Point::Ones()).cwiseQuotient(steps);
  // A sliver has no keypoints, and in square pixels could be of any length.
  const bool sliver = extent.tail<2>().minCoeff() < 1;
  if (sliver || std::abs(std::log(spacing[1] / spacing[2])) < kNearlySquare) return grey;

  const Lattice lattice{{1, int(extent[1]) + 1, int(extent[2]) + 1},
                        grey.lattice.frame_from_index * scaling(steps)};
  Image square(lattice, 1, grey.has_missing);
  sample(grey, 0, scaling(steps), lattice.shape, NAN, square.channel(0));
  return square;
}

// The size of an image's pixels, in those of its frame.
double pixel_size(const Image& image) {
  return std::sqrt(image.lattice.frame_from_index.block<2, 2>(1, 1).determinant());
}

// A blob's surroundings, with `angle` along the rows.
void cut_patch(const Image& layer, const Blob& blob, double step, double angle, float* patch) {
  constexpr double kMiddle = (kPatch - 1) / 2.0;
  const double c = step * blob.scale * std::cos(angle), s = step * blob.scale * std::sin(angle);
  Matrix layer_from_patch = Matrix::Identity();
  layer_from_patch.row(1) << 0, c, s, blob.row - kMiddle * (c + s);
  layer_from_patch.row(2) << 0, -s, c, blob.col - kMiddle * (c - s);
  sample(layer, 0, layer_from_patch, {1, kPatch, kPatch}, NAN, patch);
}

// Adds a keypoint for each of the blob's main directions.
void describe(const Image& layer, const Blob& blob, Keypoints& out) {
  const auto& kernel = kernels::features();
  float patch[kPatch * kPatch], votes[kDirections];
  cut_patch(layer, blob, kDirectionStep, 0, patch);
  kernel.directions(patch, votes);
  const float least = kRivalShare * *std::max_element(votes, votes + kDirections);
  const Point place = map_point(layer.lattice.frame_from_index, {0, blob.row, blob.col});
  for (int k = 0; k < kDirections; ++k) {
    const float before = votes[(k + kDirections - 1) % kDirections];
    const float after = votes[(k + 1) % kDirections];
    if (votes[k] < least || votes[k] <= before || votes[k] < after) continue;
    const double angle = (k + vertex(before, votes[k], after)) * 2 * double(EIGEN_PI) / kDirections;
    out.points.push_back(
        {float(place[1]), float(place[2]), float(blob.scale * pixel_size(layer)), float(angle)});
    cut_patch(layer, blob, kDescriptorStep, angle, patch);
    out.descriptors.resize(out.points.size() * Keypoints::kLength);
    kernel.describe(patch, &out.descriptors.end()[-Keypoints::kLength]);
  }
}

}  // namespace

Point pixel_shape(const Matrix& world_from_index) {
  const double aspect = world_from_index.col(1).norm() / world_from_index.col(2).norm();
  return {1, std::sqrt(aspect), 1 / std::sqrt(aspect)};
}

Keypoints find_keypoints(const ImageView& view, const ImageView& mask,
                         const KeypointOptions& options, Job& job) {
  Image grey = read_grey(view, mask, options.most_pixels);
  Keypoints all;
  all.pixel = pixel_size(grey);
  all.world_from_index = to_matrix(view.grid.world_from_index);
  const ScaleSpace space(std::move(grey));
  const std::vector<Blob> blobs = space.blobs(options.most, job);

  // A blob may give several keypoints, so the last are described only if there is room for them.
  const std::size_t most = options.most;
  for (std::size_t done = 0; done < blobs.size() && all.points.size() < most;) {
    const std::size_t end = std::min(done + (most - all.points.size()) / 2 + kGroup, blobs.size());
    std::vector<Keypoints> groups((end - done + kGroup - 1) / kGroup);
    job.parallel_for(groups.size(), kGroupPixels, [&](std::size_t g) {
      for (std::size_t i = done + g * kGroup; i < std::min(done + (g + 1) * kGroup, end); ++i)
        describe(space.layer_of(blobs[i]), blobs[i], groups[g]);
    });
    for (const Keypoints& group : groups) {
      all.points.insert(all.points.end(), group.points.begin(), group.points.end());
      all.descriptors.insert(all.descriptors.end(), group.descriptors.begin(),
                             group.descriptors.end());
    }
    done = end;
  }
  all.points.resize(std::min(all.points.size(), most));
  all.descriptors.resize(all.points.size() * Keypoints::kLength);
  return all;
}

}  // namespace congeal
