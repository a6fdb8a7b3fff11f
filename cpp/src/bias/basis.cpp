#include "bias/basis.hpp"

#include <algorithm>
#include <cmath>

namespace congeal {
namespace {

// Cosines are flat at the ends of their span, so it reaches this share past the probes.
constexpr double kMargin = 0.4;
// The longest vector of orders. The penalty would leave next to nothing of a longer one.
constexpr double kBandLimit = 7.2;

std::vector<Shape> terms_below(const Shape& orders) {
  std::vector<Shape> terms;
  for (Shape k{}; k[0] < orders[0]; ++k[0]) {
    for (k[1] = 0; k[1] < orders[1]; ++k[1]) {
      for (k[2] = 0; k[2] < orders[2]; ++k[2]) {
        if (to_point(k).norm() < kBandLimit) terms.push_back(k);
      }
    }
  }
  return terms;
}

}  // namespace

Basis::Basis(BiasBasis kind, const Lattice& lattice, const std::vector<Probes>& items) {
  span_.basis = kind;
  const Shape& shape = lattice.shape;
  for (int a = 0; a < 3; ++a) shares_[a].setZero(shape[a]);
  for (const Probes& item : items) {
    for (const Probe& probe : item.all) {
      const Shape node{probe.line / shape[1], probe.line % shape[1], probe.col};
      for (int a = 0; a < 3; ++a) shares_[a][node[a]] += probe.weight / items.size();
    }
  }

  Point variances;
  for (int a = 0; a < 3; ++a) {
    int first = 0, last = shape[a] - 1;
    while (first < last && shares_[a][first] == 0) ++first;
    while (first < last && shares_[a][last] == 0) --last;
    const int slices = last - first + 1;
    span_.length[a] = slices * (1 + 2 * kMargin);
    span_.start[a] = (first + last - span_.length[a]) / 2;
    span_.orders[a] = std::min(kOrders, slices / 2 + 1);
    tables_[a] = tabulate(a, 0, 1, shape[a]);
    const Eigen::VectorXd places = Eigen::VectorXd::LinSpaced(shape[a], 0, shape[a] - 1);
    variances[a] = shares_[a].dot((places.array() - shares_[a].dot(places)).square().matrix());
  }
  const double radius = std::sqrt(variances.dot(lattice.spacing().cwiseAbs2()));
  relative_length_ = Point(span_.length.data()).cwiseProduct(lattice.spacing()) / radius;
  terms_ = terms_below(span_.orders);
}

Basis::Basis(const BiasSpan& span) : span_(span), terms_(terms_below(span.orders)) {}

Basis::Table Basis::tabulate(int axis, double first, double step, int count) const {
  Table table(kOrders, count);
  for (int i = 0; i < count; ++i) {
    const double t =
        std::clamp((first + i * step - span_.start[axis]) / span_.length[axis], 0.0, 1.0);
    // Chebyshev's polynomials are cosines of another angle.
    const double angle =
        span_.basis == BiasBasis::cosine ? double(EIGEN_PI) * t : std::acos(1 - 2 * t);
    for (int k = 0; k < kOrders; ++k) table(k, i) = float(std::cos(k * angle));
  }
  return table;
}

Eigen::MatrixXd Basis::product(const std::array<Form, 3>& forms) const {
  return Eigen::MatrixXd::NullaryExpr(size(), size(), [&](Eigen::Index i, Eigen::Index j) {
    const Shape &p = terms_[i], &q = terms_[j];
    return forms[0](p[0], q[0]) * forms[1](p[1], q[1]) * forms[2](p[2], q[2]);
  });
}

Eigen::MatrixXd Basis::bending() const {
  // Along a span of length 1: the mean products of the functions, and of their two derivatives.
  constexpr int kSteps = 64;
  Eigen::MatrixXd values =
      tabulate(0, span_.start[0], span_.length[0] / kSteps, kSteps + 1).cast<double>();
  std::array<Form, 3> means;
  for (Form& mean : means) {
    const Eigen::Index count = values.cols();
    mean = values.lazyProduct(values.transpose()) / double(count);
    values = (kSteps * (values.rightCols(count - 1) - values.leftCols(count - 1))).eval();
  }
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(size(), size());
  for (int a = 0; a < 3; ++a) {
    for (int b = a; b < 3; ++b) {
      const auto along = [&](int axis) { return means[(axis == a) + (axis == b)]; };
      const double area = relative_length_[a] * relative_length_[b];
      total += (a == b ? 1 : 2) / (area * area) * product({along(0), along(1), along(2)});
    }
  }
  return total;
}

Eigen::MatrixXd Basis::energy() const {
  std::array<Form, 3> forms;
  for (int a = 0; a < 3; ++a) {
    const Eigen::MatrixXd values = tables_[a].cast<double>();
    forms[a] = (values * shares_[a].asDiagonal()).eval().lazyProduct(values.transpose());
  }
  return product(forms);
}

Basis::Table Basis::lines(const Tables& tables, const Eigen::VectorXd& coefficients) const {
  const Eigen::Index rows = tables[1].cols();
  Table result(kOrders, tables[0].cols() * rows);
  for (Eigen::Index z = 0; z < tables[0].cols(); ++z) {
    Eigen::Matrix<float, kOrders, kOrders> plane = decltype(plane)::Zero();
    for (int t = 0; t < size(); ++t) {
      const Shape& k = terms_[t];
      plane(k[2], k[1]) += float(coefficients[t]) * tables[0](k[0], z);
    }
    result.middleCols(z * rows, rows) = plane.lazyProduct(tables[1]);
  }
  return result;
}

Eigen::ArrayXf Basis::at(const std::vector<Probe>& probes,
                         const Eigen::VectorXd& coefficients) const {
  const Table weights = lines(tables_, coefficients);
  Eigen::ArrayXf field(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    field[i] = weights.col(probes[i].line).dot(tables_[2].col(probes[i].col));
  }
  return field;
}

Eigen::VectorXd Basis::project(const std::vector<Probe>& probes,
                               const Eigen::ArrayXf& amounts) const {
  const Eigen::Index rows = tables_[1].cols();
  Table sums = Table::Zero(kOrders, tables_[0].cols() * rows);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    sums.col(probes[i].line) += amounts[i] * tables_[2].col(probes[i].col);
  }
  Eigen::VectorXd result = Eigen::VectorXd::Zero(size());
  for (Eigen::Index z = 0; z < tables_[0].cols(); ++z) {
    Eigen::Matrix<float, kOrders, kOrders> plane = decltype(plane)::Zero();
    for (Eigen::Index y = 0; y < rows; ++y) {
      plane.noalias() += sums.col(z * rows + y) * tables_[1].col(y).transpose();
    }
    for (int t = 0; t < size(); ++t) {
      const Shape& k = terms_[t];
      result[t] += plane(k[2], k[1]) * tables_[0](k[0], z);
    }
  }
  return result;
}

Image Basis::render(const Lattice& lattice, const Eigen::VectorXd& coefficients) const {
  Tables tables;
  for (int a = 0; a < 3; ++a) {
    const Matrix& place = lattice.frame_from_index;
    tables[a] = tabulate(a, place(a, 3), place(a, a), lattice.shape[a]);
  }
  const Table weights = lines(tables, coefficients);
  Image field(lattice, 1, false);
  Eigen::Map<Eigen::MatrixXf>(field.channel(0), lattice.shape[2], weights.cols()) =
      tables[2].transpose().lazyProduct(weights);
  return field;
}

}  // namespace congeal
