#include <algorithm>
#include <map>

#include "joint/gauge.hpp"
#include "joint/inputs.hpp"
#include "series/graph.hpp"
#include "series/series.hpp"

namespace congeal {
namespace {

// A frame that the bounds pull back by more than this many pixels is not where it belongs.
constexpr double kMostPull = 0.5;

// Where a piece of a stretch goes, and which piece of the whole series it is in.
struct Berth {
  Matrix move;
  int piece;
};
using Berths = std::map<int, Berth>;

// At a guess, each stretch begins where the one before it ended.
std::vector<Berths> lay_end_to_end(const std::vector<const Part*>& parts, const Frame& frame) {
  std::vector<Berths> berths(parts.size());
  Matrix view = Matrix::Identity();
  int pieces = 0;
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const Part& part = *parts[p];
    std::vector<Matrix> poses;
    for (std::size_t k = 0; k < part.status.size(); ++k) {
      if (part.status[k] == Status::ok && part.scores[k] > 0)
        poses.push_back(frame.pose(part.starts[k], part.transforms[k]));
    }
    const Matrix move = poses.empty() ? view : view * poses.front();
    if (!poses.empty()) view = move * poses.back().inverse();
    for (const int piece : part.pieces)
      pieces += berths[p].try_emplace(piece, Berth{move, pieces}).second;
  }
  return berths;
}

void link_ends(const std::vector<const Part*>& parts, std::vector<Berths>& berths,
               const Frame& frame, const CongealOptions& options) {
  std::vector<series::Node> nodes;
  std::vector<Berth*> owners;
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (const Part::End& end : parts[p]->ends) {
      ImageView picture(end.pixels.data(), end.grid);
      picture.channels = end.channels, picture.strides[3] = end.grid.size();
      owners.push_back(&berths[p].at(end.piece));
      nodes.push_back(
          {picture, owners.back()->move * frame.place(end.place), owners.back()->piece});
    }
  }
  series::link_up(nodes, frame, options);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (k == 0 || owners[k] != owners[k - 1])
      *owners[k] = {nodes[k].move * owners[k]->move, nodes[k].piece};
  }
}

// That of the reference, or else the one with most frames. None if it has only one.
int main_piece(const std::vector<int>& pieces, const CongealResult& result,
               std::optional<int> reference) {
  std::map<int, std::size_t> sizes;
  for (std::size_t i = 0; i < pieces.size(); ++i)
    sizes[pieces[i]] += result.status[i] == Status::ok;
  const auto smaller = [](auto& a, auto& b) { return a.second < b.second; };
  const int piece =
      reference ? pieces[*reference] : std::max_element(sizes.begin(), sizes.end(), smaller)->first;
  return sizes[piece] > 1 && (!reference || result.status[*reference] == Status::ok) ? piece : -1;
}

// Bounds and locks are from each frame's start, which only the whole series relates it to.
void confine(CongealResult& result, const Frame& frame, const CongealOptions& options) {
  const Family family = family_of(frame.grid(), options);
  if (!is_bounded(options) && family.locked().empty()) return;
  const Limits limits = limits_of(frame, options, family), locks = limits_of(frame, {}, family);
  for (std::size_t i = 0; i < result.status.size(); ++i) {
    const Matrix free = locks.apply(frame.pose(result.starts[i], result.transforms[i]));
    const Matrix held = limits.apply(free);
    result.transforms[i] = frame.transform(frame.place(result.starts[i]), held);
    const double pull = family.deviation(held * free.inverse()).norm() / frame.pixel(0);
    if (result.status[i] == Status::ok && pull > kMostPull)
      result.status[i] = Status::not_converged;
  }
}

}  // namespace

void join_stretches(const std::vector<Part>& given, const CongealOptions& options,
                    CongealResult& result) {
  std::vector<const Part*> parts;
  for (const Part& part : given) parts.push_back(&part);
  std::sort(parts.begin(), parts.end(), [](auto a, auto b) { return a->indices < b->indices; });
  const Frame frame = template_frame(result.grid, {});
  std::vector<Berths> berths = lay_end_to_end(parts, frame);
  link_ends(parts, berths, frame, options);

  std::vector<int> pieces(result.status.size());
  for (std::size_t p = 0; p < parts.size(); ++p) {
    for (std::size_t k = 0; k < parts[p]->indices.size(); ++k) {
      const std::size_t i = parts[p]->indices[k];
      const Berth& berth = berths[p].at(parts[p]->pieces.at(k));
      pieces[i] = berth.piece;
      result.transforms[i] =
          frame.transform(berth.move * frame.place(result.transforms[i]), Matrix::Identity());
    }
  }
  const int main = main_piece(pieces, result, options.reference);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i] != main && result.status[i] == Status::ok) result.status[i] = Status::no_match;
  }

  result.features = options.features == Features::automatic ? Features::contrast : options.features;
  for (std::size_t p = 0; p < parts.size() && result.funnel.steps.empty(); ++p) {
    const auto modelled = berths[p].find(parts[p]->modelled);
    if (parts[p]->entropy.empty() || (main >= 0 && modelled->second.piece != main)) continue;
    result.entropy = parts[p]->entropy, result.features = parts[p]->features;
    result.funnel = parts[p]->funnel, result.funnel.standard.coherent &= main >= 0;
    reframe(modelled->second.move.inverse(), result.funnel);
  }

  const std::optional<int> fixed = options.reference;
  reframe(fixed ? frame.pose(result.starts[*fixed], result.transforms[*fixed]).inverse().eval()
                : mean_pose(result, options),
          result);
  confine(result, frame, options);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (result.scores[i] == 0 || int(i) == fixed) result.transforms[i] = result.starts[i];
  }
}

}  // namespace congeal
