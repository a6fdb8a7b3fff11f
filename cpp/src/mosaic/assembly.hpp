#pragma once

#include <cstdint>
#include <set>

#include "mosaic/verify.hpp"

namespace congeal::mosaics {

/// Groups of images that grow as links between them are found.
class Assembly {
 public:
  /// `positions` may be empty.
  Assembly(const Sheets& sheets, const std::vector<Point>& positions, Model model, Job& job);

  /// Each image's group, named by one of its members.
  const std::vector<int>& groups() const { return groups_; }
  /// The size of the largest group.
  std::size_t largest() const { return largest_; }
  bool complete() const { return largest_ == sheets_.size(); }
  /// Whether each image has an edge that no other of its group covers.
  std::vector<bool> exposed() const;
  /// From each image's indices to a plane of its group's.
  const std::vector<Matrix>& poses() const { return poses_; }
  const Links& links() const { return links_; }

  /// Forgets every link.
  void start_over();
  /// Joins groups by proposals of shifts, the strongest first, unless the other overlaps that a
  /// join implies speak against it. No more than `most` are tried. Returns whether any were joined.
  bool join_tiles(Proposals proposals, std::size_t most = SIZE_MAX);
  /// Takes every proposal that proves true, since between photographs errors add up too fast for
  /// one link to predict the others.
  void join_views(Proposals proposals);
  /// Adjusts each group, with the links that its layout predicts and without those that it belies.
  void settle();

 private:
  Links verify_all(const Proposals& proposals) const;
  Links measure_all(Links guesses) const;
  Matrix move_for(const Link& link) const;
  Links implied_by(const Link& link) const;
  bool try_join(const Link& link);
  void merge(const Link& link);
  void keep(Link link);
  void adjust_groups();

  const Sheets& sheets_;
  const std::vector<Point>& positions_;
  const Model model_;
  Job& job_;
  std::vector<int> groups_;
  std::vector<std::vector<int>> members_;
  std::size_t largest_ = 1;
  std::vector<Matrix> poses_;
  std::vector<Bounds> bounds_;
  Links links_;
  Norm norm_;
  /// The pairs within a group that have been measured.
  std::set<std::pair<int, int>> seen_;
};

}  // namespace congeal::mosaics
