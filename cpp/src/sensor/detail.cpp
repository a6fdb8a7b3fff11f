#include "sensor/detail.hpp"

#include <algorithm>
#include <cmath>

#include "image/filter.hpp"
#include "sensor/sheet.hpp"
#include "solve/refine.hpp"

namespace congeal {
namespace {

constexpr double kFine = 0.7, kCoarse = 2.5;  // The band that is kept, as blurs in pixels.
// About so many pixels of that band count as one.
constexpr double kRedundancy = 8;
// A richer model than a shift must find this much more moving energy.
constexpr double kRicher = 1.05;
// Of the moving energy.
constexpr double kNearlyAll = 0.9;
constexpr double kTolerance = 0.03;  // In pixels.

}  // namespace

Details::Details(const Image& from, const Image& to)
    : first_(finer_than(blur(from, kFine), kCoarse)),
      second_(finer_than(blur(to, kFine), kCoarse)) {
  values(second_) *=
      std::sqrt(values(first_).square().sum() / (values(second_).square().sum() + 1e-30f));
  Image change(first_.lattice, 1, false), total(first_.lattice, 1, false);
  // The same stripes come off both, or an object's would move across the whole view.
  values(change) = (values(second_) - values(first_)) / 2;
  values(total) = values(first_) + values(change);
  remove_stripes(total);
  values(first_) = values(total) - values(change), values(second_) = values(total) + values(change);
  values(change) = (2 * values(change)).square();
  values(total) = values(first_).square() + values(second_).square();
  const float floor = values(change).mean() + 1e-30f;
  // A matched filter: each product counts as the scene's power over the square of all power.
  values(change) = values(blur(change, kCoarse)).sqrt() / (values(blur(total, kCoarse)) + floor);
  values(first_) *= values(change), values(second_) *= values(change);
}

Matrix Details::enrich(const Matrix& shift, Model model) const {
  const Family family(model, 2);
  const Samples samples(0, first_.lattice.spacing()[2], Image(first_.lattice, 0, false));
  Table table(samples, family, 1, {true, HUGE_VAL, kRedundancy});
  table.prior.setConstant(1);
  Job job(kOneThread);
  table.assign(Patches(seen_under(first_, Matrix::Identity(), 0)), job);
  const Patches moved(seen_under(second_, Matrix::Identity(), 0));
  const Matrix rich = refine(moved, {shift}, table, nullptr, {2}, kTolerance).pose;
  return values(moving(rich)).sum() > kRicher * std::abs(values(moving(shift)).sum()) ? rich
                                                                                      : shift;
}

Image Details::moving(const Matrix& pose) const {
  Image energy = seen_under(second_, pose, 0);
  values(energy) =
      values(first_) * values(energy) - values(second_) * values(seen_under(first_, pose, 0));
  return energy;
}

Cells Details::moving_in_cells(const Matrix& pose) const {
  const Image energy = moving(pose);
  const Shape& shape = energy.lattice.shape;
  Cells cells = Cells::Zero();
  for (int y = 0, p = 0; y < shape[1]; ++y) {
    for (int x = 0; x < shape[2]; ++x, ++p)
      cells(y * cells.rows() / shape[1], x * cells.cols() / shape[2]) += energy.pixels[p];
  }
  return cells;
}

double spread_of(const Cells& energy) {
  const int half = int(energy.rows()) / 2;
  const Cells roots = energy.sign() * energy.abs().sqrt();  // Strong cells must not hide weak ones.
  double least = HUGE_VAL;
  for (int y = 0; y <= half; ++y) {
    for (int x = 0; x <= half; ++x) {
      if (energy.block(y, x, half, half).sum() > kNearlyAll * energy.sum()) return 0;
      Cells rest = roots;
      rest.block(y, x, half, half) = 0;
      least = std::min(least, rest.sum() / std::sqrt(rest.square().sum() + 1e-30));
    }
  }
  return least;
}

}  // namespace congeal
