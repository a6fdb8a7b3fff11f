// Congeals a movie, aligns two images, and follows a scanner through a map. The data are made here
// with known motions, and the program fails unless it finds them.
#include <cmath>
#include <congeal/align.hpp>
#include <congeal/congeal.hpp>
#include <congeal/icp.hpp>
#include <congeal/mean.hpp>
#include <congeal/register.hpp>
#include <congeal/warp.hpp>
#include <cstdio>
#include <random>

namespace {

namespace points = congeal::points;

constexpr int kRows = 90, kCols = 120;
constexpr double kTolerance = 0.02;

/// The height of a landscape.
float hills(double x, double y) {
  double height = 0;
  for (int k = 3; k < 20; ++k)
    height += std::sin(k / 8.0 * (x * std::cos(k * k) + y * std::sin(k * k)) + k) / k;
  return float(height);
}

/// The landscape from above, by a camera that has moved `east` columns and turned.
std::vector<float> photograph(double east, double heading) {
  const double c = std::cos(heading), s = std::sin(heading);
  std::vector<float> pixels;
  for (int row = 0; row < kRows; ++row) {
    for (int col = 0; col < kCols; ++col)
      pixels.push_back(hills((east + c * col - s * row) / 3, (s * col + c * row) / 3));
  }
  return pixels;
}

bool congeal_a_movie() {
  constexpr int kFrames = 6;
  constexpr double kDrift = 1.3;
  const congeal::Grid grid(kRows, kCols);
  std::vector<std::vector<float>> movie(kFrames);
  std::vector<float> aligned(kFrames * grid.size()), mean(grid.size());
  std::vector<std::uint8_t> valid(aligned.size());
  std::vector<congeal::ImageView> frames, outputs, masks;
  for (int frame = 0; frame < kFrames; ++frame) {
    movie[frame] = photograph(kDrift * frame, 0);
    frames.emplace_back(movie[frame].data(), grid);
    outputs.emplace_back(&aligned[frame * grid.size()], grid);
    masks.emplace_back(&valid[frame * grid.size()], grid);
  }

  congeal::CongealOptions options;
  options.model = congeal::Model::translation;
  options.reference = 0;
  const congeal::CongealResult result = congeal::congeal(frames, options);
  congeal::warp(frames, result.transforms, {result.grid, aligned.data(), valid.data()});
  congeal::mean_image(outputs, masks, mean.data());

  const int middle = kRows / 2 * kCols + kCols / 2;
  bool right = std::abs(mean[middle] - movie[0][middle]) < kTolerance;
  for (int frame = 0; frame < kFrames; ++frame) {
    const double east = result.transforms[frame](1, 2);
    std::printf("frame %d moved by %.3f columns\n", frame, east);
    right &= result.status[frame] == congeal::Status::ok;
    right &= std::abs(east - kDrift * frame) < kTolerance;
  }
  return right;
}

bool align_two_images() {
  constexpr double kEast = 9, kHeading = 0.1;
  const congeal::Grid grid(kRows, kCols);
  const std::vector<float> source = photograph(kEast, kHeading), target = photograph(0, 0);

  congeal::AlignOptions options;
  options.model = congeal::Model::rigid;
  const congeal::AlignResult result =
      congeal::align({{source.data(), grid}}, {{target.data(), grid}}, {}, options);
  if (result.status != congeal::Status::ok) return false;

  const congeal::Transform& found = *result.transform;  // It maps (row, col, 1).
  const double east = found(1, 2), heading = std::atan2(found(0, 1), found(0, 0));
  std::printf("the camera moved by %.3f columns and turned by %.4f radians\n", east, heading);
  return std::abs(east - kEast) < kTolerance && std::abs(heading - kHeading) < kTolerance / kCols;
}

struct Return {
  float x, y, z, intensity;
};

/// The hills within `range` of a scanner at (east, 0), in the frame of the scanner.
std::vector<Return> scan(double east, double heading, float range, int count) {
  static std::mt19937 bits(0);
  std::uniform_real_distribution<float> uniform(-range, range);
  const double c = std::cos(heading), s = std::sin(heading);
  std::vector<Return> returns;
  while (int(returns.size()) < count) {
    const float u = uniform(bits), v = uniform(bits);
    returns.push_back({u, v, hills(east + c * u - s * v, s * u + c * v), 1});
  }
  return returns;
}

/// Three columns, in rows of four floats. Nothing is copied.
points::PointsView view(const std::vector<Return>& returns) {
  return {&returns[0].x, std::ptrdiff_t(returns.size()), 3, sizeof(Return) / sizeof(float)};
}

/// The first scan is found from no start, and each of the others from the one before.
bool follow_a_scanner() {
  const std::vector<Return> map = scan(0, 0, 20, 60000);
  const points::Target prepared(view(map));
  points::Registration found;
  for (int step = 0; step < 3; ++step) {
    const double east = 3 + 0.4 * step;
    const std::vector<Return> seen = scan(east, 2 + 0.03 * step, 9, 10000);
    found = step == 0 ? points::register_points(view(seen), view(map))
                      : points::icp(view(seen), prepared, found.transform, {});
    if (found.status != congeal::Status::ok) return false;
    const double x = (*found.transform)(0, 3), y = (*found.transform)(1, 3);
    std::printf("scan %d was taken at (%.3f, %.3f); RMSE %.3f\n", step, x, y, found.rmse);
    if (std::hypot(x - east, y) > kTolerance) return false;
  }
  return true;
}

}  // namespace

int main() { return congeal_a_movie() && align_two_images() && follow_a_scanner() ? 0 : 1; }
