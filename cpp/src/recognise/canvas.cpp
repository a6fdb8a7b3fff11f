#include "recognise/canvas.hpp"

#include <utility>

#include "core/median.hpp"
#include "core/require.hpp"
#include "image/filter.hpp"
#include "image/pyramid.hpp"
#include "image/values.hpp"

namespace congeal::recognise {
namespace {

// An image is first read at about this many pixels a side, enough for a figure that fills a third.
constexpr int kReadSide = 3 * kSide;
// A ground is plain if the rim varies by less than this share of the range.
constexpr double kMostPlainSpread = 0.1;
// How many images are enough to tell.
constexpr std::size_t kGroundImages = 15;
// Fainter marks than this share of the strongest are left out of the moments, as noise.
constexpr double kFaint = 0.25;
// A figure's standard deviation along its longer axis, in the canvas's frame.
constexpr double kSpread = 0.36;
// Its aspect ratio is raised to this power, so that a thin figure is widened, but stays thin.
constexpr double kAspectPower = 0.7;

// The mean of the channels, small, and spanning [0, 1]; with no channels if it is blank.
Image read_grey(const ImageView& view) {
  const Matrix placement = picture_from_index(view.grid.shape);
  Image all = Pyramid(view, {}, placement, unit_tones(view, {}), 2.0 / kReadSide, 1).read(0);
  const int channels = std::exchange(all.channels, 1);
  for (int c = 1; c < channels; ++c) values(all) += Eigen::ArrayXf::Map(all.channel(c), all.size());
  const std::vector<Tone> tones = unit_tones(all.view(), {});
  if (tones[0].scale == 0) return {};
  return read(all.view(), {}, all.lattice, {{}, all.lattice.shape}, tones);
}

std::vector<double> rim(const Image& image) {
  const int rows = image.lattice.shape[1], cols = image.lattice.shape[2];
  std::vector<double> values;
  for (int y = 0; y < rows; ++y) {
    const int step = y == 0 || y == rows - 1 ? 1 : std::max(cols - 1, 1);
    for (int x = 0; x < cols; x += step) values.push_back(image.pixels[y * cols + x]);
  }
  return values;
}

// Takes the ground to 0, and the tone farthest from it to 1. Missing pixels become ground.
void lift_figure(Image& image) {
  const auto ground = float(median(rim(image)));
  const float range = ground > 0.5f ? -ground : 1 - ground;
  for (float& value : values(image)) value = std::fmax((value - ground) / range, 0.0f);
  image.has_missing = false;
}

Matrix standardise_moments(const Image& ink) {
  const int rows = ink.lattice.shape[1], cols = ink.lattice.shape[2];
  double mass = 1e-9, y = 0, x = 0, yy = 0, xy = 0, xx = 0;
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const double weight = ink.pixels[row * cols + col] - kFaint;
      if (weight <= 0) continue;
      mass += weight, y += weight * row, x += weight * col;
      yy += weight * row * row, xy += weight * row * col, xx += weight * col * col;
    }
  }
  y /= mass, x /= mass;
  constexpr double kPixelVariance = 1.0 / 12;
  yy = yy / mass - y * y + kPixelVariance, xx = xx / mass - x * x + kPixelVariance;
  xy = xy / mass - x * y;
  // A wide figure has no slant to speak of, and would otherwise be sheared without bound.
  const double slant = xy / std::max(yy, xx);
  const Point spread(1, std::sqrt(yy), std::sqrt(xx - 2 * slant * xy + slant * slant * yy));
  const double longer = spread.tail<2>().maxCoeff();
  Point factors = Point::Ones();
  for (int a = 1; a < 3; ++a)
    factors[a] = kSpread * std::pow(spread[a] / longer, kAspectPower) / spread[a];
  Matrix upright = Matrix::Identity();
  upright(2, 1) = -slant;
  return scaling(factors) * upright * translation({0, -y, -x}) *
         ink.lattice.frame_from_index.inverse();
}

}  // namespace

Matrix picture_from_index(const Shape& shape) {
  const double unit = 2.0 / std::max(shape[1], shape[2]);
  return scaling({1, unit, unit}) * translation(-middle_of(shape));
}

const Lattice& canvas() {
  static const Lattice lattice{{1, kSide, kSide}, picture_from_index({1, kSide, kSide})};
  return lattice;
}

void check_images(const std::vector<ImageView>& images, const char* what) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::string name = what + (" " + std::to_string(i));
    check_view(images[i], name);
    require(images[i].grid.dims() == 2, name, " is a volume; the classifier takes 2-D images");
  }
}

bool on_plain_ground(const std::vector<ImageView>& images, Job& job) {
  std::vector<double> spreads(std::min(images.size(), kGroundImages), NAN);
  job.parallel_for(std::ptrdiff_t(spreads.size()), double(images[0].grid.size()), [&](auto i) {
    const Image grey = read_grey(images[i * images.size() / spreads.size()]);
    if (grey.channels == 0) return;
    const std::vector<double> values = rim(blur(grey, 1.0));  // Noise is plain enough.
    spreads[i] = (quantile(values, 0.84) - quantile(values, 0.16)) / 2;
  });
  return median(spreads) < kMostPlainSpread;
}

Figure::Figure(const ImageView& view, bool plain) {
  Image grey = read_grey(view);
  if (grey.channels == 0) return;
  if (plain) {
    lift_figure(grey);
    standard = standardise_moments(grey);
  } else {
    const Point sides = to_point(view.grid.shape);
    standard = scaling({1, sides.maxCoeff() / sides[1], sides.maxCoeff() / sides[2]});
  }
  grey.lattice.frame_from_index = standard * grey.lattice.frame_from_index;
  const Image small = reduce(grey, kPixel);
  image = Image(canvas(), 1, false);
  const auto fill = float(plain ? 0 : rough_quantile(small.channel(0), int(small.size()), 0.5));
  sample(small, 0, small.lattice.frame_from_index.inverse() * canvas().frame_from_index,
         canvas().shape, fill, image.channel(0));
  for (float& value : values(image)) value = std::isnan(value) ? fill : value;
}

}  // namespace congeal::recognise
