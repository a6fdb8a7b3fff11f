// A start for a scan in any pose.
#pragma once

#include "congeal/image.hpp"
#include "image/body.hpp"
#include "solve/patches.hpp"
#include "solve/table.hpp"

namespace congeal {

/// A scan in a few dozen pixels a side, enough to find its body and its pose.
struct Sketch {
  Sketch() = default;
  /// `mask` may have no data.
  Sketch(const ImageView& view, const ImageView& mask);

  bool is_blank() const { return radius == 0; }
  /// In a frame with the world's axes and units, and the body's centre as its origin.
  Image image;
  /// Of the body: that centre in the world, its root-mean-square radius, and where it begins.
  Point centre = Point::Zero();
  double radius = 0;
  float threshold = 0;
};

/// Finds roughly how other scans lie against one. It may serve many threads at once.
class Orienter {
 public:
  Orienter(const Sketch& fixed, Model model, int dims);

  struct Found {
    Matrix pose;  ///< Rigid, from the fixed sketch's frame to the other's.
    double score;
  };
  /// The best pose near those that the headers and the centres suggest or, if a `wide` search finds
  /// a clearly better one, that.
  Found find(const Sketch& moving, bool wide) const;

 private:
  struct Scale {
    Scale(const Sketch& fixed, const Family& family, double pixels_in_radius, double unit);
    Patches features(const Sketch& sketch, double unit) const;

    Samples samples;
    Table table;
  };

  Point centre_;
  double unit_;
  Family family_;
  Scale coarse_, fine_;
};

}  // namespace congeal
