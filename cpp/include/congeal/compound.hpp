#pragma once

#include <optional>
#include <vector>

#include "congeal/execution.hpp"
#include "congeal/image.hpp"
#include "congeal/status.hpp"

namespace congeal {

/// What is done to the mean of the frames.
enum class CompoundMethod {
  spectral,      ///< Each frequency, at each place, is kept as far as it exceeds the noise there.
  independence,  ///< It is smoothed until the frames' residuals would begin to correlate.
  mean,          ///< Nothing.
};

struct CompoundOptions {
  CompoundMethod method = CompoundMethod::spectral;
  /// Whether the frames may have moved. One that has not is never resampled.
  bool align = true;
  /// How they may have moved. By default as simply as the data allow, up to a homography in 2-D and
  /// an affine map in 3-D.
  std::optional<Model> model;
  /// The frame whose pose and grid the result takes. By default it has the frames' mean
  /// pose, or one that most of them share.
  std::optional<int> reference;
  /// Whether to leave out hot pixels, and things that are in one frame only.
  bool reject = true;
  /// Whether the noise multiplies the signal. By default the data tell.
  std::optional<bool> speckle;

  /// For CompoundMethod::independence: the weights of its terms, the data's being 1. With an
  /// `independence` of 0 it is a plain maximum a posteriori estimate.
  double smoothness = 2, independence = 100;
  /// The side of the window in which residuals are compared: odd, from 3 to 25. By default 15 in an
  /// image and 7 in a volume.
  std::optional<int> window;

  Execution execution;
};

struct CompoundResult {
  /// The frame whose grid the result has, and that grid.
  int reference = 0;
  Grid grid;
  /// Packed, channels interleaved; NaN where every frame is missing. In the frames' units a pixel
  /// is image * scale + offset; those are 1 and 0 unless floats could not hold the values.
  std::vector<float> image;
  /// The standard deviation of the noise in the mean of the frames, before any filtering, to be
  /// multiplied by `scale` too.
  std::vector<float> noise;
  double offset = 0, scale = 1;

  /// For each frame: the map from its indices to the result's, and the verdict on that. A frame
  /// that is not ok is left out, unless none is: then all are taken as they lie.
  std::vector<Transform> transforms;
  std::vector<Status> status;
  /// Its share of the mean, 0 if it is left out or repeats another, and its relative gain.
  std::vector<double> weights, gains;
  /// The share of its pixels that were rejected.
  std::vector<double> rejected;
  /// The richest model by which a frame was moved, if any was.
  std::optional<Model> model;
  bool speckle = false;
};

/// Makes one clean image of two or more 2-D or 3-D frames of a scene, whose noise is independent
/// from frame to frame. The differences between the frames tell what is noise.
CompoundResult compound(const std::vector<ImageView>& frames, const CompoundOptions& options = {});

}  // namespace congeal
