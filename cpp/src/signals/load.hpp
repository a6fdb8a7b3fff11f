#pragma once

#include "congeal/signals.hpp"
#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// For each trial, from its first sample that any channel has to its last, within a span.
template <class T>
std::vector<Span> extents(const Trials<T>& trials, Span within);

/// The samples `read` of each trial, free of units and offsets as measured over `window`.
template <class T>
Set load(const Trials<T>& trials, Span read, Span window, Job& job);

}  // namespace congeal::signals
