#include "sensor/film.hpp"

#include <algorithm>

#include "image/filter.hpp"
#include "image/values.hpp"
#include "sensor/detail.hpp"
#include "sensor/maps.hpp"

namespace congeal {
namespace {

// Halving ends at this many pixels, or before a side gets shorter than this.
constexpr int kCoarsestSize = 90 * 90, kShortestSide = 24;

void add_windows(const Image& sheet, int side, Film::Scales& scales) {
  Image halved;
  const Image* whole = &sheet;
  for (std::size_t level = 0;; ++level) {
    const Shape shape = whole->lattice.shape;
    const int rows = std::min(shape[1], std::max(side, side * side / shape[2]));
    const int cols = std::min(shape[2], side * side / rows);
    const Box middle{{0, (shape[1] - rows) / 2, (shape[2] - cols) / 2}, {1, rows, cols}};
    scales.resize(std::max(scales.size(), level + 1));
    scales[level].push_back(read(whole->view(), {}, whole->lattice, middle, {Tone{}}));
    if (whole->size() <= kCoarsestSize || std::min(shape[1], shape[2]) < 2 * kShortestSide) return;
    halved = halve(*whole, {1, 2, 2}), whole = &halved;
  }
}

// The detail of what `change` makes of each window, given it and its level.
template <class Change>
Film::Scales detail_in(const Film::Scales& windows, Change change) {
  Film::Scales detail(windows.size());
  for (std::size_t level = 0; level < windows.size(); ++level) {
    for (const Image& window : windows[level]) detail[level].push_back(change(window, level));
  }
  return detail;
}

}  // namespace

Film::Film(const Reel& reel, int side) {
  Image mean;
  for (std::size_t i = 0; i < reel.size(); ++i) {
    Image grey = reel.grey(i);
    add_windows(grey, side, windows_);
    if (i > 0) values(grey) += values(mean), grey.has_missing |= mean.has_missing;
    mean = std::move(grey);
  }
  frame_from_index_ = mean.lattice.frame_from_index;
  raw_ = detail_in(windows_, [](const Image& window, std::size_t) { return detail_of(window); });

  values(mean) *= 1.f / reel.size();
  const Image marks = blemishes(std::move(mean));
  if (marks.channels == 0) return;
  Scales marked;
  add_windows(marks, side, marked);
  clean_ = detail_in(windows_, [&](const Image& window, std::size_t level) {
    Image rest(window.lattice, 1, window.has_missing);
    values(rest) = values(window) - values(marked[level][0]);
    return detail_of(rest);
  });
}

Film::Scales Film::changing() const {
  std::vector<Maps> shared;
  for (const std::vector<Image>& windows : windows_) shared.push_back(shared_at_rest(windows));
  return detail_in(windows_, [&](const Image& window, std::size_t level) {
    return detail_of(shared[level].clear(window));
  });
}

}  // namespace congeal
