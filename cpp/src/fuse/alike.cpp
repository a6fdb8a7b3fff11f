#include "fuse/alike.hpp"

#include <algorithm>

#include "fuse/noise_spectra.hpp"
#include "image/filter.hpp"
#include "image/margins.hpp"

namespace congeal {
namespace {

// In pixels; half as far in a volume.
constexpr int kReach = 12;
// How much a slope counts, against a value.
constexpr float kSlopeWeight = 1.15f;
// The guide's errors grow with the noise, and with the detail within so many pixels. Pixels are
// alike up to a squared distance of kLikeness * sqrt(variance * (kFlat * variance + detail)).
// More detail than kMostDetail times the variance adds nothing, or a star would blur its vicinity.
constexpr double kDetailBlur = 3;
constexpr float kLikeness = 5.3f, kFlat = 0.03f, kMostDetail = 20;
// What is averaged has this share of what the guide removed. The average errs in other ways than
// the guide does, so a mixture betters both.
constexpr float kRestored = 0.5f, kTrust = 0.6f;

// The nearest pixels, and a fifth of the others in a disc or a ball, a knight's move apart.
std::vector<std::ptrdiff_t> neighbours(const Padded& image, int plane, bool across_planes) {
  const int reach = across_planes ? kReach / 2 : kReach, nearest = across_planes ? 5 : 10;
  const int below = across_planes ? std::min(reach, plane) : 0;
  const int above = across_planes ? std::min(reach, image.shape()[0] - 1 - plane) : 0;
  std::vector<std::ptrdiff_t> offsets;
  for (int z = -below; z <= above; ++z) {
    for (int y = -reach; y <= reach; ++y) {
      for (int x = -reach; x <= reach; ++x) {
        const int square = z * z + y * y + x * x;
        if (square <= nearest || (square <= reach * (reach + 1) && (x + 2 * y + z) % 5 == 0))
          offsets.push_back(image.index(z, y, x) - image.index(0, 0, 0));
      }
    }
  }
  return offsets;
}

}  // namespace

void average_alike(Image& mean, const Image& guide, const Image& variance, float sigma,
                   bool across_planes, Job& job) {
  const Shape& shape = mean.lattice.shape;
  const auto padded = [&](const Image& image, float scale) {
    return Padded(image.channel(0), shape, kReach, scale);
  };
  Image detail = image_of(mean.lattice, Eigen::ArrayXf::Zero(mean.size()));
  const auto slope = [&](int axis) {
    const Image along = slopes(guide, axis);
    values(detail) += (values(along) / sigma).square();
    return padded(along, kSlopeWeight / sigma);
  };
  const Padded traits[] = {padded(guide, 1 / sigma), slope(1), slope(2)};
  detail = blur(detail, Point(0, kDetailBlur, kDetailBlur));
  values(mean) = values(guide) + kRestored * (values(mean) - values(guide));
  const Padded averaged = padded(mean, 1);

  for (int z = 0; z < shape[0]; ++z) {
    const std::vector<std::ptrdiff_t> near = neighbours(averaged, z, across_planes);
    job.parallel_for(shape[1], 20.0 * shape[2], [&](std::ptrdiff_t y) {
      const std::ptrdiff_t from = averaged.index(z, int(y), 0), to = (z * shape[1] + y) * shape[2];
      const auto row = [&](auto& image) { return values(image).segment(to, shape[2]); };
      const auto noise = row(variance) / (sigma * sigma);
      Buffer sharpness(shape[2]);
      Eigen::ArrayXf::Map(sharpness.data(), shape[2]) =
          1 / (kLikeness * (noise * (kFlat * noise + row(detail).min(kMostDetail * noise))).sqrt() +
               kLeastVariance);
      kernels::fusion().average_alike(
          {averaged.data() + from,
           {traits[0].data() + from, traits[1].data() + from, traits[2].data() + from},
           near.data(),
           int(near.size())},
          sharpness.data(), shape[2], &mean.pixels[to]);
      row(mean) = row(guide) + kTrust * (row(mean) - row(guide));
    });
  }
}

}  // namespace congeal
