#pragma once

#include <vector>

#include "image/image.hpp"

namespace congeal {

/// One of the caller's images at pixel sizes that double from level to level, its values taken to
/// [0, 1]. Only the small levels are stored. The others are made from the caller's memory, a box at
/// a time, so a pyramid's size does not grow with the image's.
class Pyramid {
 public:
  Pyramid() = default;
  /// `tones` are the view's unit_tones, or others like them. `mask` may have no data.
  Pyramid(const ImageView& view, const ImageView& mask, const Matrix& frame_from_index,
          std::vector<Tone> tones, double finest_pixel, int levels);

  int channels() const { return view_.channels; }
  const Lattice& lattice(int level) const { return rungs_[rung_of_[level]].image.lattice; }
  /// A box of a level, with `tones` applied if there are any.
  Image read(int level, const Box& box, std::vector<Tone> tones = {}) const;
  Image read(int level) const { return read(level, {{}, lattice(level).shape}); }
  /// A few dozen rows of the image itself, evenly spread.
  Image read_sparsely() const;

  /// Moves the image within the frame.
  void move(const Matrix& by);

 private:
  /// The image after some halvings. A level may need none more than the last, or several.
  struct Rung {
    Shape steps;
    Image image;  ///< With no channels if it is not stored.
  };
  Image read_rung(std::size_t rung, const Box& box, std::vector<Tone> tones) const;
  Image compute(std::size_t rung, const Box& box) const;

  ImageView view_, mask_;
  std::vector<Tone> tones_;
  bool spiky_ = false;
  std::vector<Rung> rungs_;
  std::vector<std::size_t> rung_of_;
};

}  // namespace congeal
