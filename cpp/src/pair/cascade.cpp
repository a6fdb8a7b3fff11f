#include "pair/cascade.hpp"

#include "solve/search.hpp"

namespace congeal {
namespace {

constexpr double kTolerance = 0.1;  // In a level's pixels.

}  // namespace

Cascade::Cascade(const Reference& reference, const Picture& moving, Method kind, const Matrix& pose)
    : method(kind), reference_(reference) {
  for (Image& level : reference.features(moving, method, pose))
    features_.emplace_back(std::move(level));
}

Refined Cascade::fit(std::size_t k, Refined start, double tolerance) const {
  return refine(features_[k], std::move(start), reference_.coarse(method)[k]->table, nullptr,
                {reference_.family.dims()}, tolerance);
}

std::vector<Matrix> Cascade::search(const std::vector<Matrix>& guesses, std::size_t count) const {
  return search_starts(coarsest(), features_[0].whole(), nullptr, guesses, count);
}

Refined Cascade::enter(const Matrix& start) const {
  static const std::vector<Model> kStaging{Model::translation, Model::affine};
  const Family& family = reference_.family;
  Matrix pose = start;
  for (const Model model : method == Method::clkn ? reference_.network.staging() : kStaging) {
    if (model >= family.model()) break;
    pose = fit(0, {pose, Descent(Family(model, family.dims()).size())}, 2 * kTolerance).pose;
  }
  return fit(0, {pose}, kTolerance);
}

Matrix Cascade::follow(Matrix pose) const {
  for (std::size_t k = 1; k < reference_.coarse(method).size(); ++k)
    pose = fit(k, {pose}, kTolerance).pose;
  return pose;
}

}  // namespace congeal
