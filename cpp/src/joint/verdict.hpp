#pragma once

#include "joint/shard.hpp"

namespace congeal {

/// Decides which items belong. Noise hides a match at fine levels, and chance mimics one at coarse
/// levels, so each item is judged at the level where the set agrees most significantly.
class Verdict {
 public:
  /// Nothing can hide part of a scan, so `of_scans`, one that matches in part has been spoiled.
  Verdict(std::size_t items, bool of_scans, bool of_edges)
      : agreements_(items), of_scans_(of_scans), of_edges_(of_edges) {}

  /// Takes in the agreements before any fitting, which owe nothing to it.
  void meet(const std::vector<Item>& items);

  /// Takes in the agreements at a step of the funnel, and makes the items that match the members.
  /// Returns whether that changed the members.
  bool update(std::vector<Item>& items, int step);

  /// Whether, at some level so far, the set has agreed better than unrelated images would.
  bool coherent() const { return standard_.coherent; }

  /// Fills in the statuses, the scores and the funnel's standard, after the last level.
  /// `constrained` says whether the template pins down every parameter.
  void report(const std::vector<Item>& items, bool constrained, std::optional<int> reference,
              CongealResult& result) const;

 private:
  std::vector<Agreement> agreements_;
  Funnel::Standard standard_;
  bool of_scans_, of_edges_;
  bool alike_at_start_ = false, most_agree_ = false;
  double significance_ = -HUGE_VAL;
};

/// The verdict on an item that showed this agreement at the standard's step.
Status status_of(const Item& item, const Agreement& agreement, const Funnel::Standard& standard);

}  // namespace congeal
