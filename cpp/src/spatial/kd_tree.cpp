#include "spatial/kd_tree.hpp"

#include <numeric>

// Renamed, so that the linker cannot swap in an embedder's copy of another version.
#define nanoflann congeal_nanoflann
#include <nanoflann.hpp>

namespace congeal::points {
namespace {

struct Adaptor {
  const float* first;
  std::ptrdiff_t stride;
  std::size_t size;

  explicit Adaptor(const Coordinates& points)
      : first(points.axis(0)), stride(points.axis(1) - first), size(points.size()) {}
  std::size_t kdtree_get_point_count() const { return size; }
  float kdtree_get_pt(std::size_t i, std::size_t axis) const { return first[axis * stride + i]; }
  template <class Box>
  bool kdtree_get_bbox(Box&) const {
    return false;
  }
};

using Tree =
    nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Adaptor, float, int>,
                                        Adaptor, 3, int>;

#if NANOFLANN_VERSION < 0x150
constexpr auto kOrder = &Tree::vAcc;
constexpr auto kRoot = &Tree::root_node;
#else
constexpr auto kOrder = &Tree::vAcc_;
constexpr auto kRoot = &Tree::root_node_;
#endif

/// Appends `node` and all below it, each with the tight box of its points.
void flatten(const Tree::Node& node, const Coordinates& points, std::vector<kernels::Node>& nodes) {
  const std::size_t at = nodes.size();
  nodes.emplace_back();
  kernels::Node flat{};
  if (node.child1) {
    flatten(*node.child1, points, nodes);
    flat.right = int(nodes.size());
    flatten(*node.child2, points, nodes);
    flat.axis = node.node_type.sub.divfeat;
    flat.split = (node.node_type.sub.divlow + node.node_type.sub.divhigh) / 2;
    for (int a = 0; a < 3; ++a) {
      flat.low[a] = std::min(nodes[at + 1].low[a], nodes[flat.right].low[a]);
      flat.high[a] = std::max(nodes[at + 1].high[a], nodes[flat.right].high[a]);
    }
  } else {
    flat.first = int(node.node_type.lr.left), flat.last = int(node.node_type.lr.right);
    for (int a = 0; a < 3; ++a) {
      const Eigen::Map<const Eigen::ArrayXf> values(points.axis(a) + flat.first,
                                                    flat.last - flat.first);
      flat.low[a] = values.minCoeff(), flat.high[a] = values.maxCoeff();
    }
  }
  nodes[at] = flat;
}

struct Within {
  using DistanceType = float;
  float square;
  std::vector<int>& indices;

  bool addPoint(float, int index) { return indices.push_back(index), true; }
  float worstDist() const { return square; }
  bool full() const { return true; }
  void sort() {}
};

}  // namespace

struct KdTree::Index {
  explicit Index(const Coordinates& given)
      : adaptor(given), tree(3, adaptor, {kernels::kLeafSize}) {}
  Coordinates points;
  Adaptor adaptor;
  Tree tree;
};

KdTree::KdTree(const Coordinates& points) : index_(std::make_unique<Index>(points)) {
  // With the points themselves put in order, a leaf is one run of memory.
  std::vector<int>& order = index_->tree.*kOrder;
  order_ = order;
  std::iota(order.begin(), order.end(), 0);
  index_->points = points.select(order_);
  index_->adaptor = Adaptor(index_->points);
  nodes_.reserve(4 * size() / kernels::kLeafSize + 1);
  flatten(*(index_->tree.*kRoot), index_->points, nodes_);
}

KdTree::KdTree(KdTree&&) noexcept = default;
KdTree& KdTree::operator=(KdTree&&) noexcept = default;
KdTree::~KdTree() = default;

const Coordinates& KdTree::points() const { return index_->points; }

int KdTree::nearest(const Vector& query, int count, int* indices, float* squares) const {
  return int(index_->tree.knnSearch(query.data(), count, indices, squares));
}

void KdTree::within(const Vector& query, float radius, std::vector<int>& indices) const {
  indices.clear();
  Within found{radius * radius, indices};
  index_->tree.findNeighbors(found, query.data(), {});
}

}  // namespace congeal::points
