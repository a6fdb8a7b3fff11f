#pragma once

#include <memory>
#include <vector>

#include "spatial/coordinates.hpp"

namespace congeal::points {

/// nanoflann's k-d tree. It answers one query at a time, and the kernels walk its nodes with a
/// vector of nearby queries at once. Any number of threads may search it.
class KdTree {
 public:
  /// There must be at least one point, and all must be finite.
  explicit KdTree(const Coordinates& points);
  KdTree(KdTree&&) noexcept;
  KdTree& operator=(KdTree&&) noexcept;
  ~KdTree();

  /// The points in the order of the leaves, which every search's indices refer to.
  const Coordinates& points() const;
  /// Where each of those was among the points given.
  const std::vector<int>& order() const { return order_; }
  int size() const { return int(order_.size()); }

  /// The `count` nearest points, nearest first, and their squared distances. Returns how many there
  /// are.
  int nearest(const Vector& query, int count, int* indices, float* squares) const;
  /// Replaces `indices` with the points closer than `radius`, in no set order.
  void within(const Vector& query, float radius, std::vector<int>& indices) const;

  kernels::Tree view() const { return {nodes_.data(), points().view(), size()}; }

 private:
  struct Index;
  std::unique_ptr<Index> index_;
  std::vector<int> order_;
  std::vector<kernels::Node> nodes_;
};

}  // namespace congeal::points
