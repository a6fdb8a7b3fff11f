#include "match/clique/walk.hpp"

namespace congeal::points::clique {
namespace {

// One swap in so many gives way to a forced vertex, which takes the walk to another part.
constexpr int kSwapsPerJump = 100;

}  // namespace

Walk::Walk(const Subgraph& part)
    : part_(part),
      words_(part.graph.words()),
      members_(words_),
      allowed_(words_),
      chosen_(words_),
      carry_(words_),
      misses_(words_) {
  fill(allowed_.data(), part.graph.size());
}

std::vector<int> Walk::search(int size, Work work) {
  std::vector<Word> best;
  for (work_ = 0; work_ < work; ++steps_) {
    insert(allowed_.data(), barred_[steps_ % barred_.size()]);
    enter(choose());
    if (size_ > size) best = members_, size = size_;
  }
  std::vector<int> clique;
  for_each(best.data(), int(best.size()), [&](int v) { clique.push_back(part_.names[v]); });
  return clique;
}

int Walk::choose() {
  const int words = words_;
  work_ += 40 + words * digits_ / 2;
  // The outsiders that miss at most one member, and those that miss none.
  Word *swaps = chosen_.data(), *adds = carry_.data();
  for (int w = 0; w < words; ++w) swaps[w] = allowed_[w] & ~members_[w];
  for (int d = 1; d < digits_; ++d)
    for (int w = 0; w < words; ++w) swaps[w] &= ~misses_[d * words + w];
  for (int w = 0; w < words; ++w) adds[w] = swaps[w] & ~misses_[w];
  // The walk starts from the clique in the densest part.
  int v = steps_ == size_ ? first(adds, words) : pick(adds);
  if (v < 0 && random_.below(kSwapsPerJump) > 0) v = pick(swaps);
  return v >= 0 ? v : random_.below(part_.graph.size());
}

// A member at random, though not all with the same chance, or -1 if there is none.
int Walk::pick(const Word* set) {
  const int start = random_.below(part_.graph.size()), w = start / 64;
  if (const Word later = set[w] & ~(bit(start) - 1)) return 64 * w + lowest_bit(later);
  const int v = first(set + w + 1, words_ - w - 1);
  return v >= 0 ? 64 * (w + 1) + v : first(set, w + 1);
}

void Walk::enter(int v) {
  if (has(members_.data(), v)) return;
  for (int w = 0; w < words_; ++w) chosen_[w] = members_[w] & ~part_.graph.row(v)[w];
  int last = -1;
  for_each(chosen_.data(), words_, [&](int stranger) { toggle(last = stranger); });
  if (last >= 0) erase(allowed_.data(), last), barred_[steps_ % barred_.size()] = last;
  toggle(v);
}

// Makes v a member, or no longer one. The counts of 64 vertices go up or down at a time.
void Walk::toggle(int v) {
  const int words = words_;
  const bool leaves = has(members_.data(), v);
  members_[v / 64] ^= bit(v), size_ += leaves ? -1 : 1;
  if (size_ >> digits_) misses_.resize(++digits_ * words);
  const Word borrows = leaves ? ~Word(0) : 0;
  Word* carry = carry_.data();
  for (int w = 0; w < words; ++w) carry[w] = ~part_.graph.row(v)[w];
  for (int d = 0; d < digits_; ++d) {
    Word* digit = &misses_[d * words];
    for (int w = 0; w < words; ++w) {
      const Word old = digit[w];
      digit[w] = old ^ carry[w], carry[w] &= old ^ borrows;
    }
  }
  work_ += 10 + (4 + words) * digits_ / 2;
}

}  // namespace congeal::points::clique
