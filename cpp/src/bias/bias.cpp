#include "congeal/bias.hpp"

#include <algorithm>
#include <cmath>

#include "bias/draw.hpp"
#include "bias/fit.hpp"
#include "congeal/congeal.hpp"
#include "core/median.hpp"
#include "core/require.hpp"

namespace congeal {
namespace {

// The stacks of a joint fit lie on a lattice of about this many nodes over the template.
constexpr double kJointNodes = 1 << 15;
// Items are aligned at pixels this many times as wide as those that are probed.
constexpr double kAlignmentCoarseness = 2;

void check(const std::vector<ImageView>& items, const std::vector<BiasOutput>& outputs,
           const BiasOptions& options) {
  const std::size_t count = items.size();
  require(count > 0, "there are no items to correct");
  require(count > 1 || options.mode != BiasMode::joint,
          "the joint mode compares items, so it needs two or more; for one, use the full mode");
  require(outputs.size() == count, "there are ", outputs.size(), " outputs for ", count, " items");
  require(options.masks.empty() || options.masks.size() == count, "mask has ", options.masks.size(),
          " masks for ", count, " items");
  require(options.stiffness >= 1e-3 && options.stiffness <= 1e6,
          "stiffness must be from 0.001 to 1e6, not ", options.stiffness);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = "item " + std::to_string(i);
    check_view(items[i], name);
    checked_inverse(to_matrix(items[i].grid.world_from_index), "the grid of an item");
    require(items[i].channels == 1, name, " has ", items[i].channels,
            " channels; pass each channel as an image of its own");
    require(outputs[i].corrected && outputs[i].field && outputs[i].mask, name, " has no output");
    if (!options.masks.empty() && options.masks[i].data) {
      check_mask(options.masks[i], items[i].grid.shape, "the mask of " + name);
    }
  }
}

struct Alignment {
  /// The template's, in its frame.
  Lattice lattice;
  std::vector<Matrix> frame_from_world;
  std::vector<Status> status;
};

// Fields are smooth, so coarse copies of the items align them well enough.
Alignment align_roughly(const std::vector<ImageView>& items, const BiasOptions& options, Job& job) {
  std::vector<Image> copies(items.size());
  std::vector<ImageView> views(items.size());
  job.parallel_for(items.size(), double(items[0].grid.size()), [&](std::ptrdiff_t i) {
    copies[i] = reduce_item(items[i], {}, kAlignmentCoarseness).first;
    views[i] = copies[i].view();
    views[i].grid.world_from_index =
        to_transform(copies[i].lattice.frame_from_index, items[i].grid.dims());
  });
  CongealOptions aligning;
  aligning.scanner = options.scanner;
  aligning.execution = {options.execution.workers, [&](double done) { job.reach(done / 2); }};
  const CongealResult found = congeal(views, aligning);

  Alignment alignment{lattice_of(found.grid), {}, found.status};
  for (std::size_t i = 0; i < items.size(); ++i) {
    alignment.frame_from_world.push_back(alignment.lattice.frame_from_index *
                                         to_matrix(found.transforms[i]) *
                                         copies[i].lattice.frame_from_index.inverse());
  }
  return alignment;
}

/// A call under way. Each mode writes the fields of the items that it can fit.
struct Removal {
  const std::vector<ImageView>& items;
  const std::vector<BiasOutput>& outputs;
  const BiasOptions& options;
  std::vector<Status> status = std::vector<Status>(items.size(), Status::underconstrained);
  /// The logarithm of each corrected median; NaN for an item without a field.
  std::vector<double> levels = std::vector<double>(items.size(), NAN);

  Subject subject(std::size_t i) const {
    return {items[i], options.masks.empty() ? ImageView{} : options.masks[i], outputs[i].mask};
  }

  // Fits the items `members`, whose probes lie on `lattice`, and draws their fields.
  void fit(const std::vector<std::size_t>& members, const std::vector<Probes>& probes, int stacks,
           const Lattice& lattice, const std::vector<Matrix>& frame_from_world, Job& job) {
    const Basis basis(options.basis, lattice, probes);
    const BiasFit found = fit_fields(probes, stacks, basis, options.stiffness, job);
    job.parallel_for(members.size(), items[0].grid.size(), [&](std::ptrdiff_t m) {
      const std::size_t i = members[m];
      status[i] = found.converged ? Status::ok : Status::not_converged;
      if (!found.converged) return;
      Lattice pixels = lattice_of(items[i].grid);
      pixels.frame_from_index =
          lattice.frame_from_index.inverse() * frame_from_world[m] * pixels.frame_from_index;
      levels[i] = draw_field(basis, found.coefficients.col(m), probes[m], pixels, outputs[i].field);
    });
  }

  void fit_alone(std::size_t i) {
    const Subject one = subject(i);
    const Lattice lattice = one.own_lattice();
    const std::vector<Probes> probes{one.probe(lattice)};
    if (probes[0].all.empty()) return;
    Job job(kOneThread);
    fit({i}, probes, kRoughnessStacks, lattice, {Matrix::Identity()}, job);
  }

  void fit_jointly(Job& job) {
    const Alignment aligned = align_roughly(items, options, job);
    const Lattice lattice = thin_to(aligned.lattice, kJointNodes / aligned.lattice.size());
    std::vector<Probes> all(items.size());
    job.parallel_for(items.size(), items[0].grid.size(), [&](std::ptrdiff_t i) {
      const Matrix world_from_frame = aligned.frame_from_world[i].inverse();
      all[i] = subject(i).probe({lattice.shape, world_from_frame * lattice.frame_from_index});
    });

    std::vector<std::size_t> members;
    std::vector<Probes> probes;
    std::vector<Matrix> placements;
    std::vector<int> stack_of(lattice.size(), -1);
    int stacks = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (all[i].all.empty()) continue;
      // A pose that is loose or still moving is good enough, if the item matches there.
      if (aligned.status[i] == Status::no_match) {
        status[i] = Status::no_match;
        continue;
      }
      for (Probe& probe : all[i].all) {
        int& stack = stack_of[probe.line * lattice.shape[2] + probe.col];
        if (stack < 0) stack = stacks++;
        probe.stack = stack;
      }
      members.push_back(i);
      probes.push_back(std::move(all[i]));
      placements.push_back(aligned.frame_from_world[i]);
    }
    if (members.size() > 1) fit(members, probes, stacks, lattice, placements, job);
  }

  void divide(std::size_t i, double common_level) const {
    const std::ptrdiff_t size = items[i].grid.size();
    Eigen::Map<Eigen::ArrayXf> field(outputs[i].field, size), corrected(outputs[i].corrected, size);
    if (std::isnan(levels[i])) {
      field.setOnes();
    } else if (options.equalise) {
      field *= float(std::exp(levels[i] - common_level));
    }
    kernels::get().convert(channel_of(items[i], 0), 0, 1, corrected.data());
    corrected /= field;
  }
};

}  // namespace

std::vector<Status> remove_bias(const std::vector<ImageView>& items,
                                const std::vector<BiasOutput>& outputs,
                                const BiasOptions& options) {
  check(items, outputs, options);
  Job job(options.execution);
  Removal removal{items, outputs, options};
  const auto pixels = double(items[0].grid.size());
  if (options.mode == BiasMode::joint) {
    removal.fit_jointly(job);
  } else {
    job.parallel_for(
        items.size(), 100 * pixels, [&](std::ptrdiff_t i) { removal.fit_alone(i); },
        Job::Counts::yes);
  }
  const double common_level = median(removal.levels);
  job.parallel_for(items.size(), pixels,
                   [&](std::ptrdiff_t i) { removal.divide(i, common_level); });
  job.reach(1);
  return removal.status;
}

}  // namespace congeal
