#pragma once

#include "pair/reference.hpp"
#include "solve/refine.hpp"

namespace congeal {

/// The coarse levels of one method, and the moving image's features at each.
class Cascade {
 public:
  /// The features are those that the moving image has when seen under `pose`.
  Cascade(const Reference& reference, const Picture& moving, Method kind,
          const Matrix& pose = Matrix::Identity());

  const Method method;

  const Table& coarsest() const { return reference_.coarse(method)[0]->table; }
  /// The best few poses that correlation finds by shifting the guesses.
  std::vector<Matrix> search(const std::vector<Matrix>& guesses, std::size_t count) const;
  /// Fits the coarsest level. Smaller models go first, since their basins are wider.
  Refined enter(const Matrix& start) const;
  /// Fits the other levels.
  Matrix follow(Matrix pose) const;

 private:
  Refined fit(std::size_t k, Refined start, double tolerance) const;

  const Reference& reference_;
  std::vector<Patches> features_;
};

}  // namespace congeal
