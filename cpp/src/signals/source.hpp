// The caller's trials, as the kernels want them.
#pragma once

#include "congeal/signals.hpp"
#include "kernels/kernels.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

template <class T>
const T* row_of(const Trials<T>& trials, std::ptrdiff_t trial, std::ptrdiff_t channel) {
  return trials.data + (trial * trials.channels + channel) * trials.length;
}

/// A span of a row, and of those that follow it at a `stride`, if the `count` is more than 1.
template <class T>
kernels::Source source_of(const T* row, Span span, int count = 1, std::ptrdiff_t stride = 0) {
  return {row + span.first, pixel_type_of<T>, {1, count, span.size()}, {0, stride, 1}};
}

}  // namespace congeal::signals
