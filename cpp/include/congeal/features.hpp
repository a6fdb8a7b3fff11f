#pragma once

namespace congeal {

/// What a pixel is.
enum class Features {
  automatic,    ///< Intensity, unless the items differ by more than noise, gain and offset.
  intensity,    ///< Grey levels, with a gain and an offset for each item.
  contrast,     ///< Local contrast, which ignores smooth changes of light.
  bins,         ///< Soft histogram bins, for stacks whose grey levels have several modes.
  orientation,  ///< The shares of edges that face each way, for distinct objects of one kind.
  sift,         ///< A distribution over clusters of SIFT-like descriptors, for the same.
  given,        ///< The channels as they are, on one scale in all items: the caller's own features.
};

}  // namespace congeal
