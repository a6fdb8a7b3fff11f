// Congeals frames of a drifting scene, and averages them. Fails unless the drift is recovered.
#include <cmath>
#include <congeal/congeal.hpp>
#include <congeal/mean.hpp>
#include <congeal/warp.hpp>
#include <cstdio>

int main() {
  const int count = 6, rows = 90, cols = 120;
  const congeal::Grid grid(rows, cols);
  const auto drift = [](int frame) { return 1.3 * frame; };

  std::vector<float> movie, aligned(count * grid.size()), mean(grid.size());
  for (int frame = 0; frame < count; ++frame) {
    for (int y = 0; y < rows; ++y) {
      for (int col = 0; col < cols; ++col) {
        const double x = col + drift(frame);
        movie.push_back(float(std::sin(x * y / 400) + std::cos(x / 5) * std::sin(y / 4.0)));
      }
    }
  }
  std::vector<std::uint8_t> valid(aligned.size());
  std::vector<congeal::ImageView> frames, outputs, masks;
  for (int frame = 0; frame < count; ++frame) {
    frames.emplace_back(&movie[frame * grid.size()], grid);
    outputs.emplace_back(&aligned[frame * grid.size()], grid);
    masks.emplace_back(&valid[frame * grid.size()], grid);
  }

  congeal::CongealOptions options;
  options.model = congeal::Model::translation;
  options.reference = 0;
  const congeal::CongealResult result = congeal::congeal(frames, options);
  congeal::warp(frames, result.transforms, {result.grid, aligned.data(), valid.data()});
  congeal::mean_image(outputs, masks, mean.data());

  bool right = std::abs(mean[40 * cols + 60] - movie[40 * cols + 60]) < 0.02;
  for (int frame = 0; frame < count; ++frame) {
    const double found = result.transforms[frame](1, 2);
    std::printf("frame %d moved by %.3f columns\n", frame, found);
    right &= result.status[frame] == congeal::Status::ok && std::abs(found - drift(frame)) < 0.02;
  }
  return right ? 0 : 1;
}
