// Arithmetic on one channel of one plane, which is called a sheet.
#pragma once

#include "image/values.hpp"

namespace congeal {

/// Its columns are the sheet's rows.
inline auto grid_of(Image& sheet) {
  return Eigen::ArrayXXf::Map(sheet.channel(0), sheet.lattice.shape[2], sheet.lattice.shape[1]);
}

Image zeros(const Lattice& lattice);
/// The sheet at the places to which a pose, in its lattice's frame, takes its pixels.
Image seen_under(const Image& sheet, const Matrix& pose, float fill);

/// The mean of the pixels that are not missing; 0 if all are.
float brightness(const Image& sheet);
/// The sum of the squared steps from pixel to pixel.
float roughness(const Image& sheet);

/// Whether both have the same columns, which differ each from the next as no image from a lens
/// does.
bool share_stripes(const Image& first, const Image& second);

/// The sheet less its blur by `sigma` pixels, and 0 where it is missing.
Image finer_than(const Image& sheet, double sigma);
/// Takes off the mean of each row and of each column.
void remove_stripes(Image& sheet);
/// Leaves only what is too broad to be of use in a fit.
void keep_shading(Image& sheet);
void keep_shading_and_stripes(Image& sheet);

}  // namespace congeal
