// The working form of a trial, and of its map to the template's time.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "kernels/kernels.hpp"

namespace congeal::signals {

/// A row for each sample and a column for each channel. A missing sample is a row of NaN.
using Sheet = Eigen::MatrixXf;

inline bool known(const Sheet& sheet, int row) { return !std::isnan(sheet(row, 0)); }

/// The least length that the kernels take, and that holds `count` values.
inline int whole_blocks(Eigen::Index count) {
  return int(count + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock;
}

/// The rows [first, last).
struct Span {
  int first, last;
  int size() const { return last - first; }
};

/// The trials on one grid, whose row r is at time origin + r * step.
struct Set {
  std::vector<Sheet> sheets;
  /// Each trial's share in any mean: 0 if it is blank, and under 1 if it is far larger than most.
  std::vector<float> weights;
  Span window;
  double origin = 0, step = 1;

  int size() const { return int(sheets.size()); }
  int rows() const { return int(sheets[0].rows()); }
  int channels() const { return int(sheets[0].cols()); }
};

/// An increasing map of straight segments, from a trial's time `from` to the template's `to`. It
/// goes straight on past its ends. With one knot it is a shift.
struct TimeMap {
  std::vector<double> from, to;

  int knots() const { return int(from.size()); }
  double operator()(double time) const;
  TimeMap inverse() const { return {to, from}; }
  /// The same map between rows of a set, and back.
  TimeMap in_rows(const Set& set) const;
  TimeMap in_time(const Set& set) const;
};

/// The sheet at the places map(r) for each of its rows r; NaN out of view.
Sheet sample(const Sheet& sheet, const TimeMap& map);

/// The trials brought to the template's time.
Set aligned(const Set& set, const std::vector<TimeMap>& maps);

/// Takes from each channel its mean over the known rows of a span.
void centre(Sheet& sheet, Span rows);

/// With 0 in place of what is missing.
inline Sheet zeroed(Sheet sheet) {
  float* values = sheet.data();
  for (Eigen::Index i = 0; i < sheet.size(); ++i)
    values[i] = values[i] == values[i] ? values[i] : 0;
  return sheet;
}

/// The sum of the products of two sheets, with the last `turn` rows of `b` moved to its start.
float turned_product(const Sheet& a, const Sheet& b, int turn);

/// Over a span, the weighted means of `count` interleaved groups of the trials that are not
/// blank, or of as many groups as there are such trials. NaN where a group has no sample.
std::vector<Sheet> group_means(const Set& set, int count, Span rows);

}  // namespace congeal::signals
