#include "joint/shard.hpp"

#include <algorithm>

#include "core/median.hpp"
#include "image/defects.hpp"
#include "image/features.hpp"
#include "joint/inputs.hpp"

namespace congeal {
namespace {

// Handwriting has a greyness near 0.15, and photographs and micrographs above 0.5.
constexpr double kMostTwoLevelGreyness = 0.3;
// How many items are enough to tell.
constexpr std::size_t kGreynessItems = 7;
// An item's own bookkeeping takes about as long as this many pixels.
constexpr double kItemOverhead = 500;

// Bins, and the caller's features, mean the same in every item: they take the median item's range.
std::vector<Tone> median_tones(const std::vector<std::vector<Tone>>& tones) {
  std::vector<Tone> common;
  for (std::size_t c = 0; c < tones[0].size(); ++c) {
    std::vector<double> offsets, scales;
    for (const auto& item : tones) {
      if (item[c].scale > 0) offsets.push_back(item[c].offset), scales.push_back(item[c].scale);
    }
    common.push_back(scales.empty() ? Tone{0, 0} : Tone{median(offsets), median(scales)});
  }
  return common;
}

}  // namespace

template <class Body>
void Shard::for_each_item(double pixels, Body body) {
  job_.parallel_for(std::ptrdiff_t(items.size()), pixels + kItemOverhead, [&](std::ptrdiff_t i) {
    if (items[i].usable) body(items[i], i);
  });
}

Shard::Shard(const std::vector<ImageView>& inputs, const CongealOptions& options,
             const Frame& frame, Job& job)
    : items(inputs.size()),
      limits(limits_of(frame, options, family_of(frame.grid(), options))),
      job_(job),
      reference_(options.reference),
      input_channels_(inputs[0].channels) {
  const double pixels = double(frame.grid().size()) * inputs[0].channels;
  const std::optional<Box> inside = inside_padding(inputs);
  const auto mask = [&](std::size_t i) {
    return options.item_masks.empty() ? ImageView{} : options.item_masks[i];
  };
  if (options.features == Features::bins || options.features == Features::given) {
    std::vector<std::vector<Tone>> tones(items.size());
    job.parallel_for(items.size(), pixels / 4, [&](std::size_t i) {
      const Box box = inside.value_or(Box{{}, inputs[i].grid.shape});
      tones[i] = unit_tones(crop(inputs[i], box), crop(mask(i), box));
    });
    common_tones_ = median_tones(tones);
  }

  std::vector<double> greynesses(items.size(), NAN);
  const std::size_t stride = (items.size() + kGreynessItems - 1) / kGreynessItems;
  job.parallel_for(items.size(), 2 * pixels + kItemOverhead, [&](std::size_t i) {
    const Transform* start = options.init.empty() ? nullptr : &options.init[i];
    items[i] = {inputs[i], mask(i),       frame.place(inputs[i].grid, start),
                inside,    common_tones_, frame};
    if (items[i].usable && i % stride == 0)
      greynesses[i] = greyness(items[i].pyramid.read_sparsely());
  });
  two_level_ = median(greynesses) < kMostTwoLevelGreyness;
}

Shard::Shard(std::vector<Item> some, const Shard& whole, std::optional<int> reference, Job& job)
    : items(std::move(some)),
      limits(whole.limits),
      job_(job),
      reference_(reference),
      two_level_(whole.two_level_),
      input_channels_(whole.input_channels_),
      common_tones_(whole.common_tones_) {}

std::vector<const float*> Shard::members(std::size_t first, std::size_t step) const {
  std::vector<const float*> values;
  std::size_t index = 0;
  for (const Item& item : items) {
    if (item.member && index++ % step == first) values.push_back(item.values);
  }
  return values;
}

double Shard::median_score() const {
  std::vector<double> scores;
  for (const Item& item : items) scores.push_back(item.usable ? item.agreement.score : NAN);
  return median(scores);
}

Codebook Shard::learn_codebook(const Samples& samples, int clusters) {
  constexpr std::size_t kEnough = 24;
  std::vector<const Item*> usable;
  for (const Item& item : items) {
    if (item.usable) usable.push_back(&item);
  }
  std::vector<Image> descriptors(std::min(usable.size(), kEnough));
  job_.parallel_for(descriptors.size(), 50.0 * samples.size(), [&](std::size_t i) {
    const Recipe recipe(Features::sift, Criterion::entropy, false);
    descriptors[i] =
        std::move(usable[i * usable.size() / descriptors.size()]->extract(samples, recipe).whole());
  });
  return Codebook::learn(descriptors, clusters);
}

void Shard::enter(const Samples& samples, const Recipe& recipe) {
  for (Item& item : items) item.patches = {};
  for_each_item(2.0 * samples.size(), [&](Item& item, auto) {
    item.patches = item.extract(samples, recipe);
    item.descent = {};
  });
  for (const Item& item : items) channels_ = item.usable ? item.patches.channels() : channels_;
  const std::ptrdiff_t size = std::ptrdiff_t{channels_} * samples.size();
  values_ = {};
  values_ = Buffer(size * std::ptrdiff_t(items.size()));
  for (std::size_t i = 0; i < items.size(); ++i) items[i].values = &values_[size * i];
}

void Shard::share(const Samples& samples, Field& field) {
  for_each_item(double(channels_) * samples.size(),
                [&](Item& item, auto) { item.patches.sample(samples, item.pose, item.values); });
  field.assign(members(), job_);
}

Motion Shard::aim(const Table& table) {
  std::vector<Motion> motions(items.size());
  for_each_item(double(table.start(channels_)), [&](Item& item, auto i) {
    const Parameters deviation = table.family.deviation(item.pose);
    const Parameters& step = item.descent.aim(table, item.values, deviation);
    if (item.member) motions[i] = {1, step, deviation.cwiseAbs2()};
  });
  const Parameters zero = Parameters::Zero(table.family.size());
  Motion total{0, zero, zero};
  for (const Motion& motion : motions) {
    if (motion.members)
      total.members += 1, total.steps += motion.steps, total.spread += motion.spread;
  }
  return total;
}

int Shard::move(const Table& table, double tolerance) {
  for_each_item(0, [&](Item& item, auto) { item.pose *= item.descent.move(table); });
  return int(std::count_if(items.begin(), items.end(), [&](const Item& item) {
    return item.member && item.descent.pull() > tolerance;
  }));
}

PoseSum Shard::poses() const {
  PoseSum sum;
  for (const Item& item : items) {
    if (item.member) sum.add(item.pose, limits.dims);
  }
  return sum;
}

void Shard::start_over(const Limits& other) {
  limits = other;
  gauge_.setIdentity();
  for (Item& item : items) item.member = item.usable, item.pose.setIdentity();
}

void Shard::regauge(const Matrix& gauge) {
  gauge_ *= gauge;
  for (Item& item : items) {
    if (item.usable) item.pose *= gauge;
  }
  if (reference_) limits.anchor = items[*reference_].pose;
  for (Item& item : items) item.pose = item.usable ? limits.apply(item.pose) : limits.anchor;
}

void Shard::finish(const Table& table, double tolerance) {
  for_each_item(double(table.start(channels_)), [&](Item& item, auto) {
    const float* own = item.member ? item.values : nullptr;
    if (item.descent.pull() <= tolerance) {
      item.agreement = agreement(table, item.values, own);
      return;
    }
    Refined refined =
        refine(item.patches, {item.pose, item.descent}, table, own, limits, tolerance);
    item.pose = refined.pose;
    item.descent = std::move(refined.descent);
    item.agreement = refined.agreement;
  });
}

}  // namespace congeal
