#pragma once

#include "landmarks/search.hpp"

namespace congeal::points::landmarks {

/// Lays a base of the best match on every triangle like it, and offers what comes of it. That finds
/// the other poses that the same points fit in, whichever method found the first. Returns whether
/// it could be finished.
bool challenge(Search& search);

/// The verdict on the best match, which is challenged first and may change.
Status verdict(Search& search);

}  // namespace congeal::points::landmarks
