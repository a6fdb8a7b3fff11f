// A filter that makes the noise white, across channels and in time.
#pragma once

#include "core/parallel.hpp"
#include "signals/sheet.hpp"

namespace congeal::signals {

/// Each output is a sum over the channels at a row and at `order` earlier rows, `gap` apart.
struct Filter {
  int order, gap;
  /// A row for each channel at each of those rows, the earliest first; a column for each output.
  Eigen::MatrixXf weights;
  /// It was fitted to some noise, whose variance then seems less than it is by this factor.
  double optimism;

  Sheet operator()(const Sheet& sheet) const;
};

/// The innovations of a vector autoregression, fitted to the window of `noise`.
Filter whitening(const Set& noise, int order, int gap, Job& job);

/// The trials under the filter that whitens what they do not share once `placed` in the template's
/// time, in at most so many `channels`: the mixtures in which their mean is largest. If they have
/// too few samples for the `order`, it is 0.
Set whitened(Set set, Set placed, int order, int gap, int channels, Job& job);

}  // namespace congeal::signals
