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

  Sheet operator()(const Sheet& sheet) const;
};

/// The innovations of a vector autoregression, fitted to the window of `noise`.
Filter whitening(const Set& noise, int order, int gap, Job& job);

/// The filter with only the `most` mixtures of its outputs in which the trials' mean is largest.
Filter strongest(Filter filter, const Sheet& mean, int most);

}  // namespace congeal::signals
