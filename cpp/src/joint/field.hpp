#pragma once

#include "solve/table.hpp"

namespace congeal {

/// The distribution field: the count, sum and sum of squares of each pixel stack. Fields add.
class Field {
 public:
  Field(const Samples& samples, int channels);

  /// Makes this the field of the given arrays over the samples, summed in their order.
  void assign(const std::vector<const float*>& items, Job& job);
  Field& operator+=(const Field& other);

  /// Fits a density to each stack and fills the table from it. Returns their mean entropy in bits.
  double fit(kernels::Density density, Table& table, Job& job) const;

  /// Writes to the table's mean the noise in the mean of this field and `other`, which are made of
  /// different items.
  void noise(const Field& other, Table& table) const;

 private:
  kernels::Sums sums(std::ptrdiff_t first) const;

  const Samples& samples_;
  int channels_;
  std::ptrdiff_t size_;
  mutable Buffer sums_;
};

/// Makes the table that of the plain mean of some arrays over its samples.
void fit_mean(std::vector<const float*> stack, Table& table, Job& job);

}  // namespace congeal
