#include <algorithm>
#include <cmath>
#include <map>

#include "image/filter.hpp"
#include "joint/gauge.hpp"
#include "joint/inputs.hpp"
#include "joint/together.hpp"
#include "series/graph.hpp"
#include "series/picture.hpp"
#include "series/runs.hpp"
#include "series/series.hpp"

namespace congeal {
namespace series {
namespace {

// A picture has at most the first number of pixels. The ends of all a series' stretches share the
// second, but each keeps the third, and a quarter of a frame's width.
constexpr double kMostPixels = 1 << 21, kPixelsOfAllEnds = 1 << 24, kFewestPixels = 1 << 16;
// So many stretches, spread along the series, offer a funnel.
constexpr std::size_t kFunnels = 4;

struct Run {
  Indices frames;
  /// From the frame in which it was fitted to the stretch's.
  Matrix place;
  /// The mean of its frames that are ok; with no channels if none is.
  Image picture;
  CongealResult fit;
  bool stray = false;
};

int level_with(double pixels, const Frame& frame) {
  return frame.level_within(std::pow(pixels, 1.0 / frame.grid().dims()));
}

// Congeals a run about its mean tracked pose, and pictures it at `level` unless that is negative.
Run fit_run(const Indices& frames, Shard& stretch, const Frame& frame, int level,
            const CongealOptions& options) {
  const Family family = family_of(frame.grid(), options);
  PoseSum poses;
  std::vector<Item> items;
  for (const std::size_t i : frames) {
    poses.add(stretch.items[i].pose, family.dims());
    items.push_back(std::move(stretch.items[i]));
  }
  Run run{frames, poses.centring(family), {}, {}};
  for (Item& item : items) item.restart(run.place);
  Job job(options.execution);
  Shard shard(std::move(items), stretch, std::nullopt, job);
  if (frames.size() > 1) {
    run.fit = fit_shard(shard, frame, options, job);
  } else {
    run.fit.transforms = {frame.transform(shard.items[0].placement, Matrix::Identity())};
    run.fit.status = {Status::ok}, run.fit.scores = {0};
  }
  std::vector<const Item*> good;
  for (std::size_t k = 0; k < frames.size(); ++k) {
    if (run.fit.status[k] == Status::ok) good.push_back(&shard.items[k]);
  }
  if (level >= 0 && !good.empty())
    run.picture = mean_of(good, frame, level, shard.common_tones().empty(), job);
  return run;
}

Part::End end_of(const Run& run, int piece, const Frame& frame, int level) {
  const Image small = reduce(run.picture, frame.pixel(level));
  return {piece, small.channels, frame.grid_of(small.lattice),
          frame.transform(run.place * small.lattice.frame_from_index, Matrix::Identity()),
          std::vector(small.channel(0), small.channel(small.channels))};
}

// Moves the runs to where their pictures meet. Returns the piece of each.
std::vector<int> link_runs(std::vector<Run>& runs, const Frame& frame,
                           const CongealOptions& options) {
  std::vector<int> pieces(runs.size()), pictured;
  std::vector<Node> nodes;
  for (int r = 0; r < int(runs.size()); ++r) {
    pieces[r] = r;
    const Image& picture = runs[r].picture;
    if (picture.channels == 0) continue;
    pictured.push_back(r);
    nodes.push_back(
        {picture.view(), runs[r].place * picture.lattice.frame_from_index, r, runs[r].stray});
    nodes.back().picture.grid = frame.grid_of(picture.lattice);
  }
  link_up(nodes, frame, options);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    Run& run = runs[pictured[k]];
    pieces[pictured[k]] = nodes[k].piece, run.place = nodes[k].move * run.place;
    if (run.frames.size() == 1) run.fit.scores[0] = nodes[k].score;
  }
  return pieces;
}

// The first and the last run of each piece that has two frames or the reference.
std::vector<Part::End> ends_of(const std::vector<Run>& runs, const std::vector<int>& pieces,
                               std::optional<int> reference, const Frame& frame, int level) {
  std::map<int, Indices> members;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    if (runs[r].picture.channels > 0) members[pieces[r]].push_back(r);
  }
  std::vector<Part::End> ends;
  for (const auto& [piece, own] : members) {
    const Run& first = runs[own.front()];
    if (own.size() == 1 && first.frames.size() == 1 && int(first.frames[0]) != reference) continue;
    ends.push_back(end_of(first, piece, frame, level));
    if (own.size() > 1) ends.push_back(end_of(runs[own.back()], piece, frame, level));
  }
  return ends;
}

bool offers_funnel(const Indices& indices, std::size_t count) {
  const auto eighth = [&](std::size_t i) { return (2 * kFunnels * i / count + 1) / 2; };
  return eighth(indices.front()) < eighth(indices.back() + 1);
}

}  // namespace
}  // namespace series

Part fit_stretch(const std::vector<ImageView>& frames, const Indices& indices, std::size_t count,
                 const Grid& grid, const CongealOptions& options) {
  using namespace series;
  const Frame frame = template_frame(grid, options);
  const Family rigid = rigid_family(grid, options);
  Job job(options.execution);
  Shard stretch(frames, options, frame, job);
  Part part;
  part.grid = grid;
  for (const Item& item : stretch.items)
    part.starts.push_back(frame.transform(item.placement, Matrix::Identity()));
  part.transforms = part.starts;
  part.status.resize(frames.size(), Status::underconstrained);
  part.scores.resize(frames.size()), part.pieces.resize(frames.size(), -1);

  const bool is_all = frames.size() == count;
  const std::vector<Tie> ties = track(stretch, frame, rigid, job);
  const std::vector<Indices> cuts =
      cut_into_runs(stretch, ties, options.reference, is_all, frame, rigid, job);

  const int end_level =
      level_with(std::min(kMostPixels, std::max({kPixelsOfAllEnds * frames.size() / count,
                                                 kFewestPixels, grid.size() / 16.0})),
                 frame);
  const int level = cuts.size() > 1 ? level_with(kMostPixels, frame) : is_all ? -1 : end_level;
  CongealOptions own = options;
  own.reference = std::nullopt;
  std::vector<Run> runs;
  const auto done_by = [&](std::size_t i) { return (0.3 + 0.6 * i / frames.size()); };
  for (const Indices& cut : cuts) {
    own.execution = part_of(options.execution, done_by(cut.front()), done_by(cut.back() + 1));
    runs.push_back(fit_run(cut, stretch, frame, level, own));
    runs.back().stray =
        cut.size() == 1 && ties[cut[0]] == Tie::stray && int(cut[0]) != options.reference;
  }
  own.execution = part_of(options.execution, done_by(frames.size()), 1);
  const std::vector<int> pieces = link_runs(runs, frame, own);

  std::ptrdiff_t most = 0;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    Run& run = runs[r];
    run.fit.grid = grid;
    reframe(run.place.inverse(), run.fit);
    for (std::size_t k = 0; k < run.frames.size(); ++k) {
      const std::size_t i = run.frames[k];
      part.transforms[i] = run.fit.transforms[k], part.status[i] = run.fit.status[k];
      part.scores[i] = run.fit.scores[k], part.pieces[i] = pieces[r];
    }
    const auto good = std::count(run.fit.status.begin(), run.fit.status.end(), Status::ok);
    if (run.frames.size() > 1 && good >= most) {
      most = good, part.modelled = pieces[r];
      part.entropy = run.fit.entropy, part.features = run.fit.features;
      if (offers_funnel(indices, count)) part.funnel = std::move(run.fit.funnel);
    }
  }
  if (!is_all) part.ends = ends_of(runs, pieces, options.reference, frame, end_level);
  return part;
}

}  // namespace congeal
