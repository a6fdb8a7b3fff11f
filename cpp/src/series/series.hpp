// Frames in order, whose scene may drift out of view or slowly turn into another. They are tracked,
// and cut into runs that have one template each. The runs are congealed, and their templates are
// linked at several gaps, so that errors do not add up along a chain.
#pragma once

#include "congeal/parts.hpp"
#include "core/parallel.hpp"

namespace congeal {

/// A mask marks a place in one template, which every frame is then fitted to.
inline bool is_series(const CongealOptions& options) { return options.ordered && !options.mask; }

/// Congeals frames from all along a series, if they show that one template can serve all of it.
std::optional<CongealResult> fit_if_steady(const std::vector<ImageView>& frames,
                                           const Indices& indices, const Grid& grid,
                                           const CongealOptions& options, Job& job);

/// Tracks the frames that the funnel of a steady series has lost, from the neighbours it has not.
void follow_excursions(const std::vector<ImageView>& frames, const CongealOptions& options,
                       Alignments& fit);

/// Aligns consecutive frames, onto `grid`. They are those with `indices`, of `count` in all.
Part fit_stretch(const std::vector<ImageView>& frames, const Indices& indices, std::size_t count,
                 const Grid& grid, const CongealOptions& options);

/// Brings the frames of `result`, which are as their parts left them, into one frame.
void join_stretches(const std::vector<Part>& parts, const CongealOptions& options,
                    CongealResult& result);

}  // namespace congeal
