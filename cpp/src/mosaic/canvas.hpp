// The plane that a mosaic is drawn on.
#pragma once

#include "congeal/mosaic.hpp"
#include "mosaic/sheet.hpp"

namespace congeal::mosaics {

/// Of `members`, the one on whose plane the others are least distorted, or else the most central.
int choose_reference(const Sheets& sheets, const std::vector<Matrix>& poses,
                     const std::vector<int>& members);

/// Sets the layout's grid and transforms, given which images are placed and its reference. Throws
/// std::invalid_argument if no canvas within the limits holds them.
void draw_canvas(const Sheets& sheets, const std::vector<Matrix>& poses, MosaicLayout& layout);

/// Throws likewise if a canvas of these bounds has too many pixels.
void check_canvas(const Bounds& bounds, const char* cure);

}  // namespace congeal::mosaics
