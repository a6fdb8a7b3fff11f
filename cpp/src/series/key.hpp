#pragma once

#include "joint/item.hpp"

namespace congeal::series {

/// How frames are compared: in local contrast, which bleaching and shading leave alone, at one
/// whole level, and under no more than rigid motion.
class Lens {
 public:
  Lens(const Frame& frame, int level, const Family& rigid)
      : samples(level, frame.pixel(level), frame.wanted(level)), family(rigid) {}

  Patches see(const Item& item) const { return item.extract(samples, recipe_); }

  const Samples samples;
  const Family& family;

 private:
  Recipe recipe_{Features::contrast, Criterion::variance, false};
};

/// A frame as a lens sees it, and its pose.
struct Sight {
  const Patches* patches;
  Matrix pose;
};

/// The mean of a few frames, as a table for others to be fitted to.
Table key_of(const Lens& lens, const std::vector<Sight>& sights);

}  // namespace congeal::series
