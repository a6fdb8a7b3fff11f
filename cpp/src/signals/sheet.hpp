// The working form of a trial.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/signal_kernels.hpp"
#include "signals/time_map.hpp"

namespace congeal::signals {

/// A row for each sample and a column for each channel. A missing sample is a row of NaN.
using Sheet = Eigen::MatrixXf;

inline bool known(const Sheet& sheet, int row) { return !std::isnan(sheet(row, 0)); }

/// The rows [first, last).
struct Span {
  int first, last;
  int size() const { return last - first; }
};

/// Some rows of a sheet, as the kernels want them.
template <class Matrix>
auto traces(Matrix& sheet, int first, int count) {
  using Traces = kernels::Traces<std::remove_pointer_t<decltype(sheet.data())>>;
  return Traces{sheet.data() + first, count, int(sheet.cols()), sheet.rows()};
}

/// The trials on one grid, whose row r is at time origin + r * step.
struct Set {
  std::vector<Sheet> sheets;
  /// Each trial's share in any mean: 0 if it is blank, and under 1 if it is far larger than most.
  std::vector<float> weights;
  Span window;
  double origin = 0, step = 1;
  /// As in Filter, if one made these.
  double optimism = 1;

  int size() const { return int(sheets.size()); }
  int rows() const { return int(sheets[0].rows()); }
  int channels() const { return int(sheets[0].cols()); }
  /// A map between times as one between rows, and back.
  TimeMap in_rows(const TimeMap& map) const {
    return {(map.from - origin) / step, (map.to - origin) / step};
  }
  TimeMap in_time(const TimeMap& map) const {
    return {origin + map.from * step, origin + map.to * step};
  }
};

/// The sheet at the places map(r) for each r of `rows`; NaN out of view.
Sheet sample(const Sheet& sheet, const TimeMap& map, Span rows);

/// Takes from each channel its mean over the known rows of a span.
inline void centre(Sheet& sheet, Span rows) {
  kernels::signals().centre(traces(sheet, 0, int(sheet.rows())), rows.first, rows.last);
}

/// With 0 in place of what is missing.
inline Sheet zeroed(Sheet sheet) {
  kernels::signals().zero_missing(sheet.data(), sheet.size(), sheet.data());
  return sheet;
}

/// The step from each row to the next; 0 where either is missing.
inline Sheet slope_of(const Sheet& sheet) {
  const auto rows = sheet.rows() - 1;
  return zeroed(sheet.bottomRows(rows) - sheet.topRows(rows));
}

/// The sum of the products of some rows of `a`, and those of `b` that are `by` further on.
inline float dot(const Sheet& a, const Sheet& b, Span rows, int by = 0) {
  return kernels::signals().dot(traces(a, rows.first, rows.size()),
                                traces(b, rows.first + by, rows.size()));
}

/// The sum of the products of two sheets, with the last `turn` rows of `b` moved to its start.
float turned_product(const Sheet& a, const Sheet& b, int turn);

/// Weighted sums of the rows that are known.
struct Sums {
  Sums(int rows, int channels)
      : values(Sheet::Zero(rows, channels)), weights(Eigen::VectorXf::Zero(rows)) {}

  /// Adds a sheet from its row `first` on.
  void add(const Sheet& sheet, float weight, int first = 0);
  /// NaN where there is no sample.
  Sheet mean() const { return values.array().colwise() / weights.array(); }

  Sheet values;
  Eigen::VectorXf weights;
};

/// Over a span, the weighted means of `count` interleaved groups of the trials that are not
/// blank, or of as many groups as there are such trials. NaN where a group has no sample.
std::vector<Sheet> group_means(const Set& set, int count, Span rows);

}  // namespace congeal::signals
