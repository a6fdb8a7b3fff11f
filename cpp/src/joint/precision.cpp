#include "joint/precision.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "solve/constraint.hpp"

namespace congeal {
namespace {

constexpr std::size_t kItemsTried = 5;
// A direction is free if less of its detail than this is signal, or if it has less than this share
// of the strongest direction's information, which is what pixelation alone leaves.
struct Least {
  double signal, conditioning;
};
constexpr Least kToConstrain{0.4, 1e-3}, kToConstrainCoarse{0.8, 5e-3};

Table noise_table(const Stage& stage) {
  const Table& table = stage.table;
  Field even(table.samples, table.channels), odd(table.samples, table.channels);
  even.assign(stage.shard.members(0, 2), stage.job);
  odd.assign(stage.shard.members(1, 2), stage.job);
  Table noise(table.samples, table.family, table.channels, {});
  even.noise(odd, noise);
  std::copy_n(table.weight.data(), table.start(table.channels), noise.weight.data());
  noise.differentiate(stage.job);
  return noise;
}

Buffer information_beyond(const Table& table, const Table& noise) {
  Buffer information = table.information_map();
  const Buffer spurious = noise.information_map();
  for (int i = 0; i < table.samples.size(); ++i) information[i] -= spurious[i];
  return information;
}

}  // namespace

Buffer shared_information(const Stage& stage) {
  return information_beyond(stage.table, noise_table(stage));
}

Precision assess_precision(const Stage& stage, bool coarse) {
  const Table& table = stage.table;
  const Table noise = noise_table(stage);
  const Constraint constraint(table, noise.hessian);

  const std::vector<const Item*> members = stage.shard.some_members(kItemsTried);
  std::vector<double> scatters(members.size());
  stage.job.parallel_for(scatters.size(), double(table.start(table.channels)), [&](std::size_t i) {
    const Item& item = *members[i];
    scatters[i] =
        table.displacement(item.descent.scatter(table, item.values, constraint.covariance));
  });
  // Drawn shapes differ by style and not by noise, so there all detail counts.
  const Least least = coarse ? kToConstrainCoarse : kToConstrain;
  const bool constrained = (stage.shard.two_level() || constraint.weakest_signal > least.signal) &&
                           constraint.conditioning > least.conditioning;
  return {median(scatters), constraint.signal, constrained, information_beyond(table, noise)};
}

}  // namespace congeal
