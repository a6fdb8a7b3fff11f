#pragma once

#include "joint/shard.hpp"

namespace congeal {

/// Decides which items belong. Noise hides a match at fine levels, and chance mimics one at coarse
/// levels, so each item is judged at the level where the set agrees most significantly.
class Verdict {
 public:
  /// Nothing can hide part of a scan, so `of_scans`, one that matches in part has been spoiled.
  Verdict(std::size_t items, bool of_scans)
      : agreements_(items), matched_(items), of_scans_(of_scans) {}

  /// Takes in the agreements before any fitting, which owe nothing to it.
  void meet(const std::vector<Item>& items);

  /// Takes in the agreements at a level, and makes the items that match the members. Returns
  /// whether that changed the members.
  bool update(std::vector<Item>& items, int level);

  /// Whether, at some level so far, the set has agreed better than unrelated images would.
  bool coherent() const { return coherent_; }

  /// Fills in the statuses and scores, after the last level. `constrained` says whether the
  /// template pins down every parameter.
  void report(const std::vector<Item>& items, bool constrained, std::optional<int> reference,
              CongealResult& result) const;

 private:
  Status status(const Item& item, std::size_t index, bool constrained) const;

  std::vector<Agreement> agreements_;
  std::vector<bool> matched_;
  bool of_scans_;
  bool alike_at_start_ = false, most_agree_ = false, coherent_ = false;
  double significance_ = -HUGE_VAL;
  int level_ = -1;
};

}  // namespace congeal
