#include "mosaic/carry.hpp"

#include "mosaic/adjust.hpp"

namespace congeal::mosaics {

void carry_along(const Sheets& sheets, const std::vector<Point>& positions, const Pairs& pairs,
                 const std::vector<int>& groups, std::vector<Matrix>& poses, Job& job) {
  // Each group first lies where its own positions have it, on average, and then moves as one.
  const int count = int(sheets.size());
  std::vector<int> leaders(count), firsts(count, -1), sizes(count);
  std::vector<Point> offsets(count, Point::Zero());
  const auto offset = [&](int i) -> Point {
    return map_point(poses[i], sheets[i].centre()) - sheets[i].centre() - positions[i];
  };
  const std::vector<Matrix> own = poses;
  for (int i = 0; i < count; ++i) {
    if (groups[i] >= 0 && firsts[groups[i]] < 0) firsts[groups[i]] = i;
    leaders[i] = groups[i] < 0 ? i : firsts[groups[i]];
    poses[i] = own[leaders[i]].inverse() * own[i];
    offsets[leaders[i]] += (offset(i) - offsets[leaders[i]]) / ++sizes[leaders[i]];
  }
  Links springs;
  const auto connect = [&](int a, int b, double stiffness) {
    if (leaders[a] == leaders[b]) return;
    const Tie tie{offset(a), offset(b), stiffness * Eigen::Matrix2d::Identity()};
    springs.push_back({leaders[a], leaders[b], Matrix::Identity(), {tie}});
  };
  // So soft that no miss is taken for an outlier. The softer ones reach tiles with no neighbour.
  for (const auto& [a, b] : pairs) connect(a, b, 1e-2);
  for (int i = 1; i < count; ++i) connect(i - 1, i, 1e-6);
  std::vector<Matrix> moves;
  for (const Point& mean : offsets) moves.push_back(translation(-mean));
  adjust(sheets, springs, 0, Model::translation, moves, job);
  for (int i = 0; i < count; ++i) poses[i] = moves[leaders[i]] * poses[i];
}

}  // namespace congeal::mosaics
