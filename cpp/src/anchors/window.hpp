#pragma once

#include "solve/refine.hpp"

namespace congeal {

/// A ball of pixels about one place, and the template of what lies there. The images that it takes
/// are those of contrast_on.
class Window {
 public:
  /// Where the window's centre lies in one image, and how well the image agrees there.
  struct Match {
    Point point = Point::Zero();
    double score = 0;
    bool found = false;
  };
  /// A search costs about as much as a pass over this many pixels.
  static constexpr double kCost = 1e5;

  /// `side` is odd. The centre may move by `reach` times that.
  Window(const Point& centre, int side, int dims, double reach);
  Window(const Window&) = delete;  // The table refers to its neighbours.

  const Point& centre() const { return centre_; }
  /// The mean score of the images that made the template.
  double score() const { return score_; }

  /// Makes the template by congealing the images' windows, whose mean centre stays in place.
  /// Returns whether the place is good: nearly all the images have it, beyond chance, and its
  /// detail pins it down in every direction.
  bool congeal(const std::vector<Image>& images);
  /// Searches an image around the centre, and refines the best matches.
  Match find(const Image& image) const;

  /// The template, to and from the form of Anchor::window.
  std::vector<float> pack() const;
  void unpack(const std::vector<float>& packed, double score);

 private:
  Patches surroundings(const Image& image) const;
  Refined polish(const Patches& patches, const Matrix& start, const float* own) const;
  Refined search(const Patches& patches, const float* own, std::size_t peaks) const;
  Match judge(const Patches& patches, const Refined& fit) const;

  Point centre_;
  int side_;
  double reach_, score_ = 0;
  Samples samples_;
  Family family_;
  Table table_;
};

}  // namespace congeal
