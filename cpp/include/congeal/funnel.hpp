#pragma once

#include <array>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/features.hpp"
#include "congeal/image.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// The sequence of ever sharper models that a run of `congeal` went through. It holds no item, only
/// statistics of the set. Everything in it is plain data, to be stored in any way.
struct Funnel {
  /// Row-major, on (plane, row, col, 1), in a frame in which the grid spans about [-1, 1].
  using Map = std::array<double, 16>;

  /// One model: the pixel stacks at one level of the pyramid.
  struct Step {
    int level = 0;
    Model model = Model::affine;
    Features features = Features::intensity;
    /// The level's lattice, and the boxes of it that are looked at; no corners stand for all of it.
    Shape shape{}, box{};
    Map frame_from_index{};
    std::vector<Shape> corners;
    /// Each stack's mean and precision: a box after another, for a channel after another.
    std::vector<float> mean, weight;
    /// The variance of each parameter in the set.
    std::vector<double> prior;
    /// The degrees of freedom of the residuals' distribution, and the step that counts as none.
    double tail = 0, tolerance = 0;
    /// From the output's frame to this step's, as the set's mean pose drifted afterwards.
    Map gauge{};
  };

  /// What an item must show, at one of the steps, to belong.
  struct Standard {
    int step = 0;
    double least_score = 0, least_evidence = 0, least_slope = 0;
    /// Of a typical member.
    double score = 0, evidence = 0;
    /// Whether the set held together, and pinned down every parameter.
    bool coherent = false, constrained = false;
  };

  /// The template's.
  Grid grid;
  int channels = 0;
  bool two_level = false, scanner = false;
  std::vector<Step> steps;
  Standard standard;
  /// As in Bounds.
  std::array<double, 3> bounds{};
  /// As in CongealOptions::lock.
  unsigned locked = 0;
  /// Whether the boxes of a step lie by turns a quarter of a pixel before and after their corners.
  bool staggered = false;
  /// An offset and a scale for each channel, where all items share them.
  std::vector<double> tones;
  /// For Features::sift: the clusters' centres, and the inverse of their variance.
  std::vector<float> centres;
  float sharpness = 0;
  /// For scans: their mean, in a few dozen pixels a side, to find a start by.
  Grid sketch_grid;
  std::vector<float> sketch;
};

struct FunnelOptions {
  /// As in CongealOptions.
  std::vector<ImageView> item_masks;
  std::vector<Transform> init;
  Execution execution;
};

/// The pose found for each item of a set.
struct Alignments {
  /// The template's grid.
  Grid grid;
  /// From each item's indices to the template's; a best guess where the status is not ok.
  std::vector<Transform> transforms;
  /// The same before alignment.
  std::vector<Transform> starts;
  std::vector<Status> status;
  /// Each item's correlation, in fine detail, with the mean of the others.
  std::vector<double> scores;
};

/// Takes one or more new items through a funnel, each on its own (Huang, Jain and Learned-Miller,
/// "Unsupervised joint alignment of complex images", 2007). A funnel that is not consistent in
/// itself throws std::invalid_argument.
Alignments align_to_funnel(const std::vector<ImageView>& items, const Funnel& funnel,
                           const FunnelOptions& options = {});

/// Throws as `align_to_funnel` would.
void check_funnel(const Funnel& funnel);

}  // namespace congeal
