#pragma once

#include <optional>
#include <vector>

#include "congeal/points.hpp"
#include "spatial/kd_tree.hpp"

namespace congeal::points::landmarks {

/// The points with one label, which are numbered from `first` to before `last`.
struct Group {
  int first = 0, last = 0;
  int size() const { return last - first; }
};

/// A caller's points, ready to be searched: finite, distinct, grouped by label and measured from an
/// origin among them. Any number of threads may read it.
class Set {
 public:
  /// A rotation keeps the caller's origin. Points whose label `other` lacks are left out.
  Set(const PointsView& view, Model model, const PointsView* other = nullptr);

  int size() const { return int(points_.size()); }
  /// The size with the points that were left out for their labels.
  int usable() const { return usable_; }
  int dims() const { return dims_; }
  const Point& operator[](int i) const { return points_[i]; }
  int row(int i) const { return rows_[i]; }
  std::int32_t label(int i) const { return labels_[i]; }
  Group group(std::int32_t label) const;
  Group all() const { return {0, size()}; }

  const Point& origin() const { return origin_; }
  /// Within which most points lie from their middle; positive.
  double radius() const { return radius_; }
  /// No coordinate is larger; positive.
  double extent() const { return extent_; }
  /// The usual distance from a point to the next with its label, or the radius if that is less.
  double spacing() const { return spacing_; }
  /// 1 for points along a curve, 2 for points on a surface, 3 for points that fill space.
  int dimension() const { return dimension_; }
  /// The distance within which point i would expect one other point with its label. With `doubles`,
  /// the later of two close points has only the room between them: it comes with the first.
  double room(int i, bool doubles) const;
  /// That a stray point has one with its label within `reach`.
  double chance_within(double reach) const {
    return 1 - std::exp2(-std::pow(reach / spacing_, dimension_));
  }

  /// Whether `near` looks at every point of the group.
  bool scans(Group group) const {
    // The tree holds every label, so it does little for a rare one.
    return group.size() <= std::clamp(size() / 8, kMostScanned, 4 * kMostScanned);
  }
  /// Calls visit(i, squared distance) for the group's points within `reach`. It must not call this.
  template <class Visit>
  void near(Group group, const Point& point, double reach, Visit visit) const {
    const auto look = [&](int i) {
      const double square = (points_[i] - point).squaredNorm();
      if (square <= reach * reach) visit(i, square);
    };
    if (scans(group)) {
      for (int i = group.first; i < group.last; ++i) look(i);
    } else {
      for (int i : roughly_near(point, reach)) {
        if (i >= group.first && i < group.last) look(i);
      }
    }
  }
  /// The `count` points nearest to point i, whatever their labels: itself, then nearest first.
  void nearest(int i, int count, std::vector<int>& found) const;

 private:
  static constexpr int kMostScanned = 64;  // Beyond this the tree is faster.

  void measure();
  int dimension_at(int i) const;
  Vector scaled(const Point& point) const;
  const std::vector<int>& roughly_near(const Point& point, double reach) const;

  int dims_, usable_ = 0, dimension_ = 1;
  Point origin_ = Point::Zero(), middle_ = Point::Zero();
  double radius_ = 1, extent_ = 1, spacing_ = 1;
  std::vector<Point> points_;
  std::vector<int> rows_;
  std::vector<std::int32_t> labels_;
  std::vector<std::pair<std::int32_t, Group>> groups_;
  std::optional<KdTree> tree_;
};

/// The log of the volume of the unit ball.
double log_ball(double dimension);

}  // namespace congeal::points::landmarks
