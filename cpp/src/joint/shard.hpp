#pragma once

#include "geometry/poses.hpp"
#include "joint/field.hpp"
#include "joint/item.hpp"
#include "solve/frame.hpp"

namespace congeal {

/// Sums over the members of a shard.
struct Motion {
  int members = 0;
  /// Of the steps that they aim at, and of their squared deviations from the identity.
  Parameters steps, spread;
};

/// The items that are congealed together, and their part in each stage of a sweep.
class Shard {
 public:
  Shard(const std::vector<ImageView>& inputs, const CongealOptions& options, const Frame& frame,
        Job& job);
  /// Of `some` items that were taken from `whole`, of which `reference` keeps its pose.
  Shard(std::vector<Item> some, const Shard& whole, std::optional<int> reference, Job& job);

  std::vector<Item> items;
  Limits limits;

  /// Whether the items are drawn in two values, such as ink and paper.
  bool two_level() const { return two_level_; }
  int input_channels() const { return input_channels_; }
  /// Empty, unless the features need one scale of intensity for all items.
  const std::vector<Tone>& common_tones() const { return common_tones_; }
  /// All that `regauge` has done so far.
  const Matrix& gauge() const { return gauge_; }
  /// Feature channels at the current level.
  int channels() const { return channels_; }
  /// The members' values at the samples: all, or every `step`-th from the `first`.
  std::vector<const float*> members(std::size_t first = 0, std::size_t step = 1) const;
  /// Up to `most` of the members, evenly spread.
  std::vector<const Item*> some_members(std::size_t most) const;
  /// Of the usable items' agreements.
  double median_score() const;

  /// Clusters the descriptors that some of the items have at these samples.
  Codebook learn_codebook(const Samples& samples, int clusters);
  /// Reduces each item to its working form for a level.
  void enter(const Samples& samples, const Recipe& recipe);
  /// Warps the items to the samples, and makes `field` their share of the distribution field.
  void share(const Samples& samples, Field& field);
  /// Finds each item's step against the table.
  Motion aim(const Table& table);
  /// Takes the steps. Returns how many members moved by more than `tolerance` pixels.
  int move(const Table& table, double tolerance);
  /// The sum of the members' poses.
  PoseSum poses() const;
  /// Puts the items back at their starts, all members again, under new limits.
  void start_over(const Limits& other);
  /// Moves the template's frame by `gauge`.
  void regauge(const Matrix& gauge);
  /// Lets the items that are still moving finish against the table, and scores them all.
  void finish(const Table& table, double tolerance);

 private:
  template <class Body>
  void for_each_item(double pixels, Body body);

  Job& job_;
  std::optional<int> reference_;
  bool two_level_ = false;
  int input_channels_, channels_ = 0;
  std::vector<Tone> common_tones_;
  Matrix gauge_ = Matrix::Identity();
  Buffer values_;
};

}  // namespace congeal
