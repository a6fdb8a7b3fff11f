#pragma once

#include "congeal/congeal_with.hpp"
#include "joint/shard.hpp"

namespace congeal {

/// Shows the items to a caller's scorer at given poses, and checks its answers.
class Jury {
 public:
  /// The shard has the same items as `inputs`.
  Jury(Scorer& scorer, const std::vector<ImageView>& inputs, const Shard& shard, const Frame& frame,
       const Execution& execution, Job& job);

  /// Fits the scorer to the items at these poses, and returns their scores there.
  std::vector<double> fit(const std::vector<Matrix>& poses);
  std::vector<double> score(const std::vector<Matrix>& poses);

 private:
  void move_to(const std::vector<Matrix>& poses);
  /// The moved items, with the mean in place of what is missing.
  Batch filled();
  std::vector<double> ask(const Batch& batch);

  Scorer& scorer_;
  const Shard& shard_;
  const Frame& frame_;
  Job& job_;
  Execution quiet_;
  int channels_;
  /// Of one item's floats.
  std::ptrdiff_t size_;
  std::vector<Image> images_;
  std::vector<ImageView> views_;
  Buffer moved_, mean_;
  /// What no item covered at the last fit. It stays 0, or the model would repel any that did.
  std::vector<std::ptrdiff_t> unseen_;
};

}  // namespace congeal
