#pragma once

#include "pair/reference.hpp"
#include "solve/refine.hpp"

namespace congeal {

/// The coarse levels of one method, and the moving image's features at each, made when first
/// needed.
class Cascade {
 public:
  /// The features are those that the moving image has when seen under `pose`.
  Cascade(const Reference& reference, const Picture& moving, Method kind,
          const Matrix& pose = Matrix::Identity())
      : method(kind), reference_(reference), moving_(moving), pose_(pose) {}

  const Method method;

  const Table& coarsest() const { return reference_.coarse(method)[0]->table; }
  /// The best few poses that correlation finds by shifting the guesses.
  std::vector<Matrix> search(const std::vector<Matrix>& guesses, std::size_t count);
  /// Fits the coarsest level. Smaller models go first, since their basins are wider.
  Refined enter(const Matrix& start);
  /// Fits the other levels.
  Matrix follow(Matrix pose);

 private:
  const Patches& features(std::size_t k);
  Refined fit(std::size_t k, Refined start, double tolerance);

  const Reference& reference_;
  const Picture& moving_;
  const Matrix pose_;
  std::vector<Patches> features_;
};

}  // namespace congeal
