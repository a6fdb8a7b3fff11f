#include "joint/field.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// Calls body(index, channel, run, the run's first sample in an array over the samples).
template <class Body>
void for_each_run(const Samples& samples, int channels, double passes, Job& job, Body body) {
  const auto runs = std::ptrdiff_t(samples.runs().size());
  job.parallel_for(runs * channels, passes * samples.runs()[0].size, [&](std::ptrdiff_t i) {
    const Samples::Run& run = samples.runs()[i % runs];
    body(i, int(i / runs), run, i / runs * samples.size() + run.start);
  });
}

}  // namespace

Field::Field(const Samples& samples, int channels)
    : samples_(samples),
      channels_(channels),
      size_(std::ptrdiff_t{channels} * samples.size()),
      sums_(3 * size_) {}

kernels::Sums Field::sums(std::ptrdiff_t first) const {
  return {&sums_[first], &sums_[size_ + first], &sums_[2 * size_ + first]};
}

void Field::assign(const std::vector<const float*>& items, Job& job) {
  for_each_run(samples_, channels_, 0.3 * items.size(), job, [&](auto, int, auto& run, auto at) {
    const kernels::Sums to = sums(at);
    for (float* sum : {to.count, to.values, to.squares}) std::fill_n(sum, run.size, 0.0f);
    for (std::size_t i = 0; i < items.size(); i += kernels::kStreams) {
      const auto count = int(std::min(kernels::kStreams, items.size() - i));
      kernels::get().add_samples(&items[i], count, at, run.size, to);
    }
  });
}

Field& Field::operator+=(const Field& other) {
  for (std::ptrdiff_t i = 0; i < 3 * size_; ++i) sums_[i] += other.sums_[i];
  return *this;
}

double Field::fit(kernels::Density density, Table& table, Job& job) const {
  const auto& kernel = kernels::get();
  const std::size_t runs = samples_.runs().size();
  std::vector<Eigen::Array3d> parts(runs * channels_), pooled(channels_, Eigen::Array3d::Zero());
  for_each_run(samples_, channels_, 0.3, job, [&](auto i, int, auto& run, auto at) {
    kernel.pool_stacks(sums(at), samples_.mask() + run.start, run.size, parts[i].data());
  });
  for (std::size_t i = 0; i < parts.size(); ++i) pooled[i / runs] += parts[i];

  std::vector<double> entropies(parts.size());
  for_each_run(samples_, channels_, 1, job, [&](auto i, int channel, auto& run, auto at) {
    // Features have a variance near 1, and a float sum of squares is not exact below this.
    constexpr double kLeastVariance = 1e-5;
    const double variance = pooled[channel][0] / std::max(pooled[channel][1], 1.0) + kLeastVariance;
    entropies[i] = kernel.fit_stacks(sums(at), samples_.mask() + run.start, run.size, density,
                                     float(variance), &table.mean[at], &table.weight[at]);
    std::copy_n(sums(at).count, run.size, &table.count[at]);
  });
  table.differentiate(job);

  double entropy = 0, stacks = 0;
  for (const double part : entropies) entropy += part;
  for (const auto& channel : pooled) stacks += channel[2];
  if (density == kernels::Density::multinomial) stacks /= channels_;
  return entropy / std::max(stacks, 1.0);
}

void Field::noise(const Field& other, Table& table) const {
  const kernels::Sums a = sums(0), b = other.sums(0);
  for (std::ptrdiff_t i = 0; i < size_; ++i) {
    const float pairs = a.count[i] * b.count[i];
    const float difference = a.values[i] * b.count[i] - b.values[i] * a.count[i];
    table.mean[i] = difference / std::sqrt(pairs) / (a.count[i] + b.count[i]);
  }
}

void fit_mean(std::vector<const float*> stack, Table& table, Job& job) {
  if (stack.size() == 1) stack.push_back(stack[0]);  // A stack of one has no density.
  Field field(table.samples, table.channels);
  field.assign(stack, job);
  field.fit(kernels::Density::uniform, table, job);
}

}  // namespace congeal
