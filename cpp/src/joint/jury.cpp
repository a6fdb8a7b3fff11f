#include "joint/jury.hpp"

#include <algorithm>
#include <cmath>

#include "congeal/mean.hpp"
#include "congeal/warp.hpp"
#include "core/require.hpp"

namespace congeal {

Jury::Jury(Scorer& scorer, const std::vector<ImageView>& inputs, const Shard& shard,
           const Frame& frame, const Execution& execution, Job& job)
    : scorer_(scorer),
      shard_(shard),
      frame_(frame),
      job_(job),
      quiet_{execution.workers, {}},
      channels_(inputs[0].channels),
      size_(frame.grid().size() * channels_),
      images_(inputs.size()),
      views_(inputs.size()),
      moved_(size_ * std::ptrdiff_t(inputs.size())),
      mean_(size_) {
  job.parallel_for(std::ptrdiff_t(inputs.size()), double(size_), [&](std::ptrdiff_t i) {
    const Shape& shape = inputs[i].grid.shape;
    Image& image = images_[i];
    image =
        read(inputs[i], {}, {shape, Matrix::Identity()}, {{}, shape}, std::vector<Tone>(channels_));
    if (!shard.items[i].usable) std::fill_n(image.channel(0), image.size(), NAN);
    views_[i] = image.view();
    views_[i].grid = inputs[i].grid;
  });
}

std::vector<double> Jury::fit(const std::vector<Matrix>& poses) {
  move_to(poses);
  std::vector<ImageView> moved;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    moved.emplace_back(&moved_[size_ * i], frame_.grid(), channels_);
  }
  mean_image(moved, {}, mean_.data(), quiet_);
  unseen_.clear();
  for (std::ptrdiff_t at = 0; at < size_; ++at) {
    std::size_t i = 0;
    while (i < views_.size() && std::isnan(moved_[size_ * i + at])) ++i;
    if (i == views_.size()) unseen_.push_back(at);
  }
  const Batch batch = filled();
  scorer_.fit(batch);
  return ask(batch);
}

std::vector<double> Jury::score(const std::vector<Matrix>& poses) {
  move_to(poses);
  return ask(filled());
}

void Jury::move_to(const std::vector<Matrix>& poses) {
  std::vector<Transform> transforms;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    transforms.push_back(frame_.transform(shard_.items[i].placement, poses[i]));
  }
  warp(views_, transforms, {frame_.grid(), moved_.data()}, {Interpolation::linear, NAN, quiet_});
}

Batch Jury::filled() {
  job_.parallel_for(std::ptrdiff_t(views_.size()), double(size_) / 4, [&](std::ptrdiff_t i) {
    float* item = &moved_[size_ * i];
    std::transform(item, item + size_, mean_.data(), item,
                   [](float value, float mean) { return std::isnan(value) ? mean : value; });
    for (const std::ptrdiff_t at : unseen_) item[at] = mean_[at];
  });
  return {moved_.data(), int(views_.size()), frame_.grid(), channels_};
}

std::vector<double> Jury::ask(const Batch& batch) {
  std::vector<double> scores = scorer_.score(batch);
  require(scores.size() == views_.size(), "scorer.score returned ", scores.size(), " scores for ",
          views_.size(), " items; it must return one for each");
  for (std::size_t i = 0; i < scores.size(); ++i) {
    require(std::isfinite(scores[i]), "scorer.score returned ",
            std::isnan(scores[i]) ? "NaN" : "infinity", " for item ", i,
            "; scores must be finite, so give any variance or probability a floor");
  }
  return scores;
}

}  // namespace congeal
