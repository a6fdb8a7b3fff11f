#pragma once

/// Parameters of a transform that a fit can be told to leave as they start; combine them with `|`.
/// They are taken at the template's centre, along its own axes: z through the planes, y along the
/// rows and x along the columns. A rotation or shear is named for the axis that it leaves alone.
namespace congeal::lock {

constexpr unsigned shift_z = 1 << 0, shift_y = 1 << 1, shift_x = 1 << 2;
constexpr unsigned rotation_z = 1 << 3, rotation_y = 1 << 4, rotation_x = 1 << 5;
constexpr unsigned shear_z = 1 << 6, shear_y = 1 << 7, shear_x = 1 << 8;
/// The change of size, and that of proportions.
constexpr unsigned scale = 1 << 9, stretch = 1 << 10;
constexpr unsigned perspective = 1 << 11;

}  // namespace congeal::lock
