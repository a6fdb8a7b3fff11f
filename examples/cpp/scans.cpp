// Finds a scan in a map from no start, then follows the scanner as it moves. Fails unless every
// position is recovered.
#include <cmath>
#include <congeal/icp.hpp>
#include <congeal/register.hpp>
#include <cstdio>
#include <random>

namespace points = congeal::points;

struct Return {
  float x, y, z, intensity;
};

/// The hills within `range` of a scanner at (east, 0), in the frame of the scanner.
std::vector<Return> scan(float east, float heading, float range, int count) {
  static std::mt19937 bits(0);
  std::uniform_real_distribution<float> uniform(-range, range);
  std::vector<Return> returns;
  while (int(returns.size()) < count) {
    const float u = uniform(bits), v = uniform(bits);
    const float x = east + std::cos(heading) * u - std::sin(heading) * v,
                y = std::sin(heading) * u + std::cos(heading) * v;
    float height = 0;
    for (float k = 3; k < 20; ++k)
      height += std::sin(k / 8 * (x * std::cos(k * k) + y * std::sin(k * k)) + k) / k;
    returns.push_back({u, v, height, 1});
  }
  return returns;
}

/// Three columns, in rows of four floats. Nothing is copied.
points::PointsView view(const std::vector<Return>& returns) {
  return {&returns[0].x, std::ptrdiff_t(returns.size()), 3, sizeof(Return) / sizeof(float)};
}

int main() {
  const std::vector<Return> map = scan(0, 0, 20, 60000);
  const points::Target prepared(view(map));

  points::IcpOptions options;
  options.time_limit = 10;
  points::Registration found;
  for (int step = 0; step < 5; ++step) {
    const float east = 3 + 0.4f * step;
    const std::vector<Return> seen = scan(east, 2 + 0.03f * step, 9, 10000);
    found = step == 0 ? points::register_points(view(seen), view(map))
                      : points::icp(view(seen), prepared, found.transform, options);
    if (found.status != congeal::Status::ok) return 1;
    const double x = (*found.transform)(0, 3), y = (*found.transform)(1, 3);
    std::printf("scan %d was taken at (%.3f, %.3f); RMSE %.3f\n", step, x, y, found.rmse);
    if (std::hypot(x - east, y) > 0.02) return 1;
  }
  return 0;
}
