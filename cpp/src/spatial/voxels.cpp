#include "spatial/voxels.hpp"

namespace congeal::points {
namespace {

constexpr double kFarthest = 1 << 30;
// Coordinates are often round multiples of the voxel. A grid shifted by this has none on a face,
// where rounding would decide the side.
constexpr double kShift = 0.381966;

struct Voxel {
  int cell[3], row;
  float sums[4];  ///< Of the offsets within the cell, then of 1.
};

/// A hash table with open addressing. Voxels stay in the order of their first points.
class Grid {
 public:
  explicit Grid(std::ptrdiff_t points) {
    constexpr std::ptrdiff_t kUsual = 1 << 15;
    voxels.reserve(std::min(points, kUsual));
    while (std::size_t{1} << bits_ < kRoom * voxels.capacity()) ++bits_;
    slots_.resize(std::size_t{1} << bits_);
  }

  void add(const Voxel& part) {
    int& slot = find(part.cell);
    if (slot) {
      Eigen::Map<Eigen::Vector4f>(voxels[slot - 1].sums) +=
          Eigen::Map<const Eigen::Vector4f>(part.sums);
      return;
    }
    voxels.push_back(part);
    slot = int(voxels.size());
    if (kRoom * voxels.size() <= slots_.size()) return;
    slots_.assign(std::size_t{1} << ++bits_, 0);
    for (std::size_t i = 0; i < voxels.size(); ++i) find(voxels[i].cell) = int(i + 1);
  }

  std::vector<Voxel> voxels;

 private:
  static constexpr std::size_t kRoom = 4;  // Slots for each voxel, so that collisions are rare.

  int& find(const int* cell) {
    std::size_t at = (cell[0] * 0x9e3779b97f4a7c15 + cell[1] * 0xc2b2ae3d27d4eb4f +
                      cell[2] * 0xd6e8feb86659fd93) >>
                     (64 - bits_);
    for (; slots_[at]; at = (at + 1) & (slots_.size() - 1)) {
      const int* other = voxels[slots_[at] - 1].cell;
      if (((other[0] ^ cell[0]) | (other[1] ^ cell[1]) | (other[2] ^ cell[2])) == 0) break;
    }
    return slots_[at];
  }

  int bits_ = 4;
  std::vector<int> slots_;  ///< 1 more than an index into `voxels`; 0 if empty.
};

// Rows are converted a batch at a time, since a value cannot be read as a vector straight after
// being written in parts.
template <class T, int Dims>
void add_rows(const PointsView& view, int first, int last, const Point& origin, double scale,
              Grid& grid) {
  constexpr int kBatch = 64;
  const Point start = origin;
  const auto [row_step, column_step] = view.strides;
  for (int row = first; row < last;) {
    Voxel batch[kBatch];
    int count = 0;
    for (; row < last && count < kBatch; ++row) {
      const T* values = static_cast<const T*>(view.data) + row * row_step;
      double at[3] = {};
      for (int a = 3 - Dims; a < 3; ++a)
        at[a] = (values[(a + Dims - 3) * column_step] - start[a]) * scale;
      if (!(std::abs(at[0]) + std::abs(at[1]) + std::abs(at[2]) < kFarthest - 1)) continue;
      Voxel& voxel = batch[count++];
      for (int a = 0; a < 3; ++a) {
        // Counting from a far corner keeps the cells positive, so that truncation rounds down.
        voxel.cell[a] = int(at[a] + (kFarthest + kShift)) - int(kFarthest);
        voxel.sums[a] = float(at[a] - voxel.cell[a]);
      }
      voxel.row = row, voxel.sums[3] = 1;
    }
    for (int k = 0; k < count; ++k) grid.add(batch[k]);
  }
}

}  // namespace

Thinned thin(const PointsView& view, const Placement& placement, double side, Job& job) {
  constexpr std::ptrdiff_t kPart = 1 << 19, kMostParts = 16;
  const std::ptrdiff_t parts = std::min(1 + view.count / kPart, kMostParts);
  std::vector<Grid> grids;
  while (std::ptrdiff_t(grids.size()) < parts) grids.emplace_back(view.count / parts);
  const auto add = view.is_double ? (view.dims == 3 ? add_rows<double, 3> : add_rows<double, 2>)
                                  : (view.dims == 3 ? add_rows<float, 3> : add_rows<float, 2>);
  job.parallel_for(parts, kPart, [&](std::ptrdiff_t p) {
    add(view, int(view.count * p / parts), int(view.count * (p + 1) / parts), placement.origin,
        1 / (side * placement.unit), grids[p]);
  });
  for (std::ptrdiff_t p = 1; p < parts; ++p) {
    for (const Voxel& voxel : std::vector(std::move(grids[p].voxels))) grids[0].add(voxel);
  }

  const std::vector<Voxel>& voxels = grids[0].voxels;
  Thinned thinned{Coordinates(int(voxels.size())), std::vector<int>(voxels.size())};
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    const auto& [cell, row, sums] = voxels[i];
    const float share = 1 / sums[3];
    for (int a = 0; a < 3; ++a)
      thinned.points.axis(a)[i] = float(side * (cell[a] + double(sums[a] * share)));
    thinned.rows[i] = row;
  }
  return thinned;
}

}  // namespace congeal::points
