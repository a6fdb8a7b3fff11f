#include "signals/load.hpp"

#include "core/median.hpp"
#include "signals/source.hpp"

namespace congeal::signals {
namespace {

/// A gap is bridged if it is no more than this share of the window, since filters would widen it.
constexpr double kBridged = 1.0 / 32;
/// A trial with more than this multiple of the median energy weighs as one that has just that.
constexpr double kLoud = 9;

/// A typical range of a channel within a trial, or 0 if it is flat in all of them.
template <class T>
double unit_of(const Trials<T>& trials, int channel, Span window) {
  constexpr std::size_t kEnough = 15;
  std::vector<double> ranges;
  for (int i = 0; i < trials.count && ranges.size() < kEnough; ++i) {
    const auto [low, high] = kernels::get().range(source_of(row_of(trials, i, channel), window));
    if (high > low) ranges.push_back(high - low);
  }
  return ranges.empty() ? 0 : median(ranges);
}

/// Bridges each channel's short gaps with straight lines. The rows of other gaps become missing.
void bridge(Sheet& sheet, int longest) {
  const int length = int(sheet.rows());
  std::vector<bool> missing(length);
  for (auto values : sheet.colwise()) {
    for (int first = 0, last; first < length; first = last + 1) {
      for (last = first; last < length && !std::isfinite(values[last]);) ++last;
      const bool spanned = first > 0 && last < length && last - first <= longest;
      for (int t = first; t < last; ++t) {
        const float along = float(t - first + 1) / float(last - first + 1);
        if (spanned) values[t] = (1 - along) * values[first - 1] + along * values[last];
        if (!spanned) missing[t] = true;
      }
    }
  }
  for (int r = 0; r < length; ++r) {
    if (missing[r]) sheet.row(r).setConstant(NAN);
  }
}

}  // namespace

template <class T>
std::vector<Span> extents(const Trials<T>& trials, Span within) {
  std::vector<Span> spans(trials.count, within);
  for (int i = 0; i < trials.count; ++i) {
    const auto absent = [&](int t) {
      for (int c = 0; c < trials.channels; ++c) {
        if (std::isfinite(row_of(trials, i, c)[t])) return false;
      }
      return true;
    };
    Span& span = spans[i];
    while (span.size() > 0 && absent(span.first)) ++span.first;
    while (span.size() > 0 && absent(span.last - 1)) --span.last;
  }
  return spans;
}

template <class T>
Set load(const Trials<T>& trials, Span read, Span window, Job& job) {
  std::vector<double> units(trials.channels);
  for (int c = 0; c < trials.channels; ++c) units[c] = unit_of(trials, c, window);
  Set set{std::vector<Sheet>(trials.count),
          {},
          {window.first - read.first, window.last - read.first},
          double(read.first)};
  const int rows = read.size(), longest = std::max(2, int(kBridged * window.size()));
  std::vector<double> energies(trials.count);
  job.parallel_for(trials.count, double(rows) * trials.channels, [&](std::ptrdiff_t i) {
    Sheet& sheet = set.sheets[i] = Sheet(rows, trials.channels);
    for (int c = 0; c < trials.channels; ++c) {
      const T* row = row_of(trials, int(i), c);
      // The offset goes before the values are rounded. A channel that this trial lacks stays 0.
      const T* base =
          std::find_if(row + window.first, row + window.last, [](T v) { return std::isfinite(v); });
      if (base == row + window.last || units[c] == 0) {
        sheet.col(c).setZero();
      } else {
        kernels::get().convert(source_of(row, read), *base, 1 / units[c], &sheet(0, c));
      }
    }
    if (!std::isfinite(dot(sheet, sheet, {0, rows}))) bridge(sheet, longest);
    centre(sheet, set.window);
    const Sheet seen = zeroed(sheet.middleRows(set.window.first, window.size()));
    const float energy = dot(seen, seen, {0, window.size()});
    energies[i] = energy > 0 && std::isfinite(energy) ? energy : NAN;
    if (std::isnan(energies[i])) sheet.setConstant(NAN);
  });
  const double most = kLoud * median(energies);
  for (const double energy : energies) {
    set.weights.push_back(std::isnan(energy) ? 0 : float(std::min(1.0, most / energy)));
  }
  return set;
}

template std::vector<Span> extents(const Trials<float>&, Span);
template std::vector<Span> extents(const Trials<double>&, Span);
template Set load(const Trials<float>&, Span, Span, Job&);
template Set load(const Trials<double>&, Span, Span, Job&);

}  // namespace congeal::signals
