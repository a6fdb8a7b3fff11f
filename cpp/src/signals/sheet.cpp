#include "signals/sheet.hpp"

#include "signals/cubic.hpp"

namespace congeal::signals {

Sheet sample(const Sheet& sheet, const TimeMap& map, Span rows) {
  const int length = int(sheet.rows()), count = rows.size();
  Sheet out(count, sheet.cols());
  // A shift has the same weights in all the rows that have four neighbours.
  Span inner{0, 0};
  if (const double start = map(rows.first); map.knots() == 1 && std::abs(start) < length) {
    const int by = int(std::floor(start));
    const Cubic<float> cubic(float(start - by));
    inner = {std::max(0, 1 - by), std::min(count, length - 2 - by)};
    if (inner.size() > 0) {
      kernels::signals().interpolate(traces(sheet, inner.first + by, inner.size()), cubic.value,
                                     traces(out, inner.first, inner.size()));
    }
  }
  for (int r = 0; r < count; ++r) {
    if (r >= inner.first && r < inner.last && known(out, r)) continue;
    const double place = map(rows.first + r);
    if (!(place >= 0 && place <= length - 1 && known(sheet, int(place)))) {
      out.row(r).setConstant(NAN);
      continue;
    }
    const Cubic<float> cubic(float(place - int(place)));
    for (int c = 0; c < sheet.cols(); ++c) out(r, c) = cubic(&sheet(0, c), int(place), length);
  }
  return out;
}

float turned_product(const Sheet& a, const Sheet& b, int turn) {
  const int rows = int(a.rows());
  return dot(a, b, {0, turn}, rows - turn) + dot(a, b, {turn, rows}, -turn);
}

void Sums::add(const Sheet& sheet, float weight, int first) {
  const int rows = int(values.rows());
  kernels::signals().add_known(traces(sheet, first, rows), weight, traces(values, 0, rows));
  for (int r = 0; r < rows; ++r) weights[r] += known(sheet, first + r) ? weight : 0;
}

std::vector<Sheet> group_means(const Set& set, int count, Span rows) {
  std::vector<Sums> groups;
  for (int i = 0, turn = 0; i < set.size(); ++i) {
    if (set.weights[i] == 0) continue;
    if (turn < count) groups.emplace_back(rows.size(), set.channels());
    groups[turn++ % count].add(set.sheets[i], set.weights[i], rows.first);
  }
  std::vector<Sheet> means;
  for (const Sums& group : groups) means.push_back(group.mean());
  return means;
}

}  // namespace congeal::signals
