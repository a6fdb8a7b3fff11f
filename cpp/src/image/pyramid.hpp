#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// One of the caller's images at pixel sizes that double from level to level, its values taken to
/// [0, 1]. Full resolution is not copied: it is read from the caller's memory, a box at a time.
class Pyramid {
 public:
  Pyramid() = default;
  /// `tones` are the view's unit_tones, or others like them. `mask` may have no data.
  Pyramid(const ImageView& view, const ImageView& mask, const Matrix& frame_from_index,
          std::vector<Tone> tones, double finest_pixel, int levels);

  int channels() const { return view_.channels; }
  const Lattice& lattice(int level) const { return stored(level) ? levels_[level].lattice : full_; }
  /// A box of a level, with `tones` applied if there are any.
  Image read(int level, const Box& box, std::vector<Tone> tones = {}) const;
  Image read(int level) const { return read(level, {{}, lattice(level).shape}); }

 private:
  bool stored(int level) const { return levels_[level].channels > 0; }

  ImageView view_, mask_;
  Lattice full_;
  std::vector<Tone> tones_;
  std::vector<Image> levels_;
};

}  // namespace congeal
