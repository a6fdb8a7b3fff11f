// How latent images are compared: by their edges, each of which may give a little.
#pragma once

#include "recognise/canvas.hpp"

namespace congeal::recognise {

/// The number of values in an edge map.
constexpr int kEdgeValues = 8 * (kSide / 2) * (kSide / 2);

/// Channels of edge strength by direction, at half the resolution, and of unit length together. The
/// image has one channel, on the canvas, and nothing missing.
Image edge_map(const Image& image);

/// The squared distance, when each neighbourhood of `a` may take its best match nearby in `b`. A
/// misfit in one place, such as a missing stroke, counts for more than the same amount spread
/// thinly.
double elastic_distance(const Image& a, const Image& b);

}  // namespace congeal::recognise
