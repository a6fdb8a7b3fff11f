#include "image/scale_space.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "kernels/feature_kernels.hpp"

namespace congeal {
namespace {

// The blur doubles in so many layers. An octave has one more on each side, to compare with.
constexpr int kSteps = 3, kLayers = kSteps + 2;
// In pixels: the blur of an octave's first layer, and that of a sharp image.
constexpr double kFirstBlur = 1.1, kCameraBlur = 0.5;
// Nearer to the edge than this, blobs are made by the filter's mirroring.
constexpr int kBorder = 3, kLeastSide = 4 * kBorder;
// Only rounding errors are weaker. Noise is left to lose against stronger blobs.
constexpr float kLeastStrength = 1e-10f;
// Rows are searched in bands that stay in cache.
constexpr int kBandRows = 24;
// Blobs compete with those in the same cell, of about so many in the image.
constexpr double kCells = 64;
// A cell may hold this many times its even share of the blobs.
constexpr double kMostShare = 4;

double blur_of(double layer) { return kFirstBlur * std::exp2(layer / kSteps); }

Image blur_from(const Image& image, double has, double wanted) {
  return blur(image, std::sqrt(wanted * wanted - has * has));
}

}  // namespace

ScaleSpace::ScaleSpace(Image grey) {
  for (double has = kCameraBlur;
       std::min(grey.lattice.shape[1], grey.lattice.shape[2]) >= kLeastSide;) {
    std::vector<Image>& layers = octaves_.emplace_back();
    layers.push_back(blur_from(grey, has, blur_of(0)));
    for (int k = 1; k < kLayers; ++k)
      layers.push_back(blur_from(layers.back(), blur_of(k - 1), blur_of(k)));
    // Halving adds a blur of one pixel.
    grey = halve(layers[kSteps - 1], {1, 2, 2}), has = std::hypot(blur_of(kSteps - 1), 1) / 2;
  }
}

std::vector<Blob> ScaleSpace::blobs_in(int octave, int first_row, int rows) const {
  const auto& kernel = kernels::features();
  const std::vector<Image>& layers = octaves_[octave];
  const int cols = layers[0].lattice.shape[2], size = (rows + 2) * cols;
  Buffer strengths(std::ptrdiff_t{kLayers} * size);
  for (int k = 0; k < kLayers; ++k) {
    kernel.blobness(layers[k].channel(0) + std::ptrdiff_t{first_row - 1} * cols, cols, size,
                    float(std::pow(blur_of(k), 4)), &strengths[k * size]);
  }
  std::vector<Blob> found;
  std::vector<int> places(size / 2);
  // The finest layer of all stands for every smaller blob too.
  for (int k = octave > 0; k <= kSteps; ++k) {
    const float *own = &strengths[k * size + cols], *above = own + size;
    const float* below = k > 0 ? own - size : above;
    const int count =
        kernel.peaks(below, own, above, cols, rows * cols, kLeastStrength, places.data());
    for (int n = 0; n < count; ++n) {
      const int i = places[n], row = first_row + i / cols, col = i % cols;
      if (col < kBorder || col >= cols - kBorder) continue;
      const float* at = own + i;
      const float dx = (at[1] - at[-1]) / 2, dy = (at[cols] - at[-cols]) / 2;
      const float xx = at[1] + at[-1] - 2 * *at, yy = at[cols] + at[-cols] - 2 * *at;
      const float xy = (at[cols + 1] - at[cols - 1] - at[1 - cols] + at[-1 - cols]) / 4;
      const float down = (xy * dx - xx * dy) / (xx * yy - xy * xy);
      const float across = (xy * dy - yy * dx) / (xx * yy - xy * xy);
      const float layer = k + vertex(below[i], *at, above[i]);
      // A peak that is not near is a ridge, and one that is NaN lies beside missing pixels.
      if (!(std::abs(down) < 1 && std::abs(across) < 1 && layer == layer)) continue;
      found.push_back({row + down, col + across, float(blur_of(layer)), *at, octave, k});
    }
  }
  return found;
}

std::vector<Blob> ScaleSpace::blobs(int most, Job& job) const {
  if (octaves_.empty()) return {};
  struct Band {
    int octave, first_row, rows;
    std::vector<Blob> blobs;
  };
  std::vector<Band> bands;
  for (int octave = 0; octave < int(octaves_.size()); ++octave) {
    const int end = octaves_[octave][0].lattice.shape[1] - kBorder;
    for (int row = kBorder; row < end; row += kBandRows)
      bands.push_back({octave, row, std::min(kBandRows, end - row), {}});
  }
  const Shape& shape = octaves_[0][0].lattice.shape;
  job.parallel_for(bands.size(), kBandRows * shape[2], [&](std::ptrdiff_t i) {
    bands[i].blobs = blobs_in(bands[i].octave, bands[i].first_row, bands[i].rows);
  });

  const float side = float(std::sqrt(volume(shape) / kCells));
  const int across = int(shape[2] / side) + 1;
  std::vector<std::vector<Blob>> cells(across * (int(shape[1] / side) + 1));
  for (const Band& band : bands) {
    const float scale = (1 << band.octave) / side;
    for (const Blob& blob : band.blobs)
      cells[int(blob.row * scale) * across + int(blob.col * scale)].push_back(blob);
  }
  const auto keep_strongest = [](std::vector<Blob>& blobs, std::size_t count) {
    const auto stronger = [](const Blob& a, const Blob& b) { return a.strength > b.strength; };
    if (count < blobs.size()) {
      std::nth_element(blobs.begin(), blobs.begin() + count, blobs.end(), stronger);
      blobs.resize(count);
    }
    std::sort(blobs.begin(), blobs.end(), stronger);
  };
  // A blob's contrast counts for less, the more stronger ones its cell has.
  std::vector<Blob> all;
  for (std::vector<Blob>& cell : cells) {
    keep_strongest(cell, std::size_t(kMostShare * most / kCells) + 1);
    for (std::size_t rank = 0; rank < cell.size(); ++rank) {
      all.push_back(cell[rank]);
      all.back().strength /= float((rank + 1) * (rank + 1));
    }
  }
  keep_strongest(all, most);
  return all;
}

}  // namespace congeal
