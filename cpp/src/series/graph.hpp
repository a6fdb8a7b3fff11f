#pragma once

#include "congeal/congeal.hpp"
#include "solve/frame.hpp"

namespace congeal::series {

/// A picture of a run of frames.
struct Node {
  ImageView picture;
  /// From its indices to the frame, roughly.
  Matrix place;
  /// Nodes that share this number are known to hold together, just where they are placed.
  int piece;
  /// Whether it is a frame that tracking could not match, and so is tried only with near ones.
  bool stray = false;
  /// Found: the move within the frame that brings it to its place, and its best link's score.
  Matrix move = Matrix::Identity();
  double score = 0;
};

/// Aligns nodes that are 1, 2, 3, 4, 8, 16, ... apart, and moves them so that those links agree as
/// well as they can. Nodes that they connect end in one piece.
void link_up(std::vector<Node>& nodes, const Frame& frame, const CongealOptions& options);

}  // namespace congeal::series
