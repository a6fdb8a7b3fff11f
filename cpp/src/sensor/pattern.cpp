#include "sensor/pattern.hpp"

namespace congeal {

Pattern find_pattern(const std::vector<ImageView>&, const std::vector<ImageView>&, Model, Job&) {
  return {};
}

Cleared clear(const std::vector<ImageView>& frames, const Pattern&, Job&) { return {frames, {}}; }

}  // namespace congeal
