// The sums of least squares on matches. They are in doubles, so that exact matches fit exactly.
#pragma once

#include "kernels/lanes.hpp"
#include "kernels/match_kernels.hpp"

namespace congeal::kernels {
namespace {

template <int Dims>
void sum_pairs_in(const ExactMatches& matches, const ExactTrial& trial, PairTerms& out) {
  constexpr int kWide = kLanesOf<double>, kFirst = 3 - Dims, kTerms = 1 + 2 * Dims;
  using Doubles = Vector<double, kWide>;
  const auto place = [](int term) { return term == 0 ? 0 : term + kFirst * (term > Dims ? 2 : 1); };
  const double inverse = 1 / trial.square;
  Doubles sums[kTerms][kTerms] = {};
  for (int i = 0; i < matches.size; i += kWide) {
    Doubles terms[kTerms] = {all<Doubles>(1.0)}, square{};
    for (int k = 1; k < kTerms; ++k)
      terms[k] = load<Doubles>(matches.axes + (place(k) - 1) * matches.stride + i);
    for (int a = 0; a < Dims; ++a) {
      const double* row = trial.pose[kFirst + a];
      Doubles miss = row[3] - terms[1 + Dims + a];
      for (int b = 0; b < Dims; ++b) miss += row[kFirst + b] * terms[1 + b];
      square += miss * miss;
    }
    const Doubles share = inverse * square;
    const Doubles weight = convert_lanes<Doubles>(load<Vector<float, kWide>>(matches.weights + i)) *
                           fit_weight(share, trial.peak);
    // An outlier may be infinite, and then a weight of 0 would not hide it.
    const auto kept = [&](Doubles value) { return share < 1 ? value : Doubles{}; };
    for (Doubles& term : terms) term = kept(term);
#pragma GCC unroll 7
    for (int a = 0; a < kTerms; ++a) {
#pragma GCC unroll 7
      for (int b = a; b < kTerms; ++b) sums[a][b] += kept(weight) * terms[a] * terms[b];
    }
  }
  for (int a = 0; a < kTerms; ++a) {
    for (int b = a; b < kTerms; ++b) {
      double lanes[kWide], sum = 0;
      memcpy(lanes, &sums[a][b], sizeof lanes);
      for (const double lane : lanes) sum += lane;
      out[place(a)][place(b)] = out[place(b)][place(a)] = sum;
    }
  }
}

inline void sum_pairs(const ExactMatches& matches, const ExactTrial& trial, PairTerms& out) {
  (matches.dims == 3 ? sum_pairs_in<3> : sum_pairs_in<2>)(matches, trial, out);
}

}  // namespace
}  // namespace congeal::kernels
