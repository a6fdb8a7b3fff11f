// Smooth fields, as sums of products of one function along each axis of a lattice.
#pragma once

#include <array>
#include <vector>

#include "bias/probes.hpp"
#include "congeal/bias.hpp"

namespace congeal {

class Basis {
 public:
  /// Spans the probes, which lie on `lattice`, and a margin. Beyond that the fields level off.
  Basis(BiasBasis kind, const Lattice& lattice, const std::vector<Probes>& items);
  /// One that can only `render`.
  explicit Basis(const BiasSpan& span);

  const BiasSpan& span() const { return span_; }
  /// The number of terms. The first is the constant.
  int size() const { return int(terms_.size()); }
  /// The quadratic form of a field's mean squared curvature, in units of the probes' radius.
  Eigen::MatrixXd bending() const;
  /// Roughly that of its mean square over the probes.
  Eigen::MatrixXd energy() const;

  /// The field at each probe.
  Eigen::ArrayXf at(const std::vector<Probe>& probes, const Eigen::VectorXd& coefficients) const;
  /// The adjoint of `at`: for each term, its sum over the probes times `amounts`.
  Eigen::VectorXd project(const std::vector<Probe>& probes, const Eigen::ArrayXf& amounts) const;
  /// The field on a lattice with the same axes, whose frame is the indices of the probes' lattice.
  Image render(const Lattice& lattice, const Eigen::VectorXd& coefficients) const;

 private:
  static constexpr int kOrders = 8;
  /// A row for each order along an axis, and a column for each place.
  using Table = Eigen::Matrix<float, kOrders, Eigen::Dynamic>;
  using Tables = std::array<Table, 3>;
  using Form = Eigen::Matrix<double, kOrders, kOrders>;

  Table tabulate(int axis, double first, double step, int count) const;
  /// For each line of the tables' lattice, the weight of each function of the column.
  Table lines(const Tables& tables, const Eigen::VectorXd& coefficients) const;
  Eigen::MatrixXd product(const std::array<Form, 3>& forms) const;

  BiasSpan span_;
  Point relative_length_;                  ///< Of the span over the probes' radius, in the world.
  std::array<Eigen::VectorXd, 3> shares_;  ///< Of the probes' weight, in each slice of each axis.
  Tables tables_;
  std::vector<Shape> terms_;
};

}  // namespace congeal
