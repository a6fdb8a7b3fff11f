#include "match/clique/bound.hpp"

#include <algorithm>

namespace congeal::points::clique {
namespace {

constexpr int kMostWords = Graph::kMostVertices / 64;
// Proofs start from colours with one vertex left, which larger colours seldom come down to.
constexpr int kLargestMeanColour = 8;
// Each proof leaves fewer colours for the next, so after a few failures the rest would fail too.
constexpr int kMostFailures = 5;
// The colours that proofs go through must fit in the cache.
constexpr int kMostColourWords = 1 << 15;

}  // namespace

// Sets are `Words` long, so that they stay in registers, or of any length if that is 0.
template <int Words>
class Bound::Pass {
 public:
  Pass(Bound& memory, const Graph& graph, int words)
      : memory_(memory), rows_(graph.row(0)), stride_(graph.words()), words_(words) {}

  Work strike(Word* set, int size) {
    const int step = size * words() <= kMostColourWords ? words() : 0;
    if (const std::size_t room = size * step + words(); memory_.members_.size() < room)
      memory_.members_.resize(room), memory_.ruled_out_.resize(room);
    Set left;
    copy(set, left);
    int coloured = 0;
    for (int c = 0; c < size && any(left); ++c)
      coloured += take_colour(left, &memory_.members_[c * step]);
    copy(left, set);
    if (any(left) && step > 0 && size > 1 && coloured < kLargestMeanColour * size)
      absorb(set, size);
    return work_;
  }

 private:
  using Set = Word[Words ? Words : kMostWords];

  int words() const { return Words ? Words : words_; }
  const Word* row(std::size_t v) const { return rows_ + v * stride_; }
  void copy(const Word* from, Word* to) const {
    for (int w = 0; w < words(); ++w) to[w] = from[w];
  }
  bool any(const Word* set) const {
    Word all = 0;
    for (int w = 0; w < words(); ++w) all |= set[w];
    return all != 0;
  }

  // Moves a colour out of `left`, greedily (San Segundo et al. 2011), and returns its size.
  int take_colour(Word* left, Word* members) {
    Set open;
    copy(left, open);
    int size = 0;
    for (int w = 0; w < words(); ++w) {
      Word taken = 0;
      for (Word rest = open[w]; rest; ++size) {
        const Word* joined = row(64 * w + lowest_bit(rest));
        taken |= rest & (0 - rest);
        rest &= (rest - 1) & ~joined[w];
        for (int later = w + 1; later < words(); ++later) open[later] &= ~joined[later];
      }
      left[w] ^= members[w] = taken;
    }
    work_ += words() + size * (6 + words() / 4);
    return size;
  }

  // Strikes further colours without raising the bound, as MaxSAT solvers do (Li and Quan 2010): if
  // no clique meets both a new colour and all of some old ones, it adds nothing to what they hold.
  void absorb(Word* left, int size) {
    if (int(memory_.colours_.size()) < size) memory_.colours_.resize(size);
    Colour *const begin = memory_.colours_.data(), *end = begin + size;
    for (int c = 0; c < size; ++c) begin[c] = {&memory_.members_[c * words()], false};
    Set untried, extra;
    copy(left, untried);
    int failures = 0;
    const auto hopeful = [&] { return failures < kMostFailures && work_ < kLongestStep; };
    while (any(untried) && hopeful()) {
      take_colour(untried, extra);
      for_each(extra, words(), [&](int v) {
        if (hopeful() && refute(v, begin, end))
          erase(left, v);
        else
          ++failures;
      });
      end = std::remove_if(begin, end, [](const Colour& colour) { return colour.spent; });
    }
  }

  // Whether it can show that no clique with v meets every colour. A colour with one possible vertex
  // forces it, which rules out others, until a colour has none. Forced colours move to the front.
  bool refute(int v, Colour* begin, Colour* end) {
    Set possible;
    copy(row(v), possible);
    Word* ruled_out = memory_.ruled_out_.data();
    for (Colour *open = begin, *before = nullptr; open != before;) {
      before = open;
      work_ += 15 + (end - open) * words();
      for (Colour* colour = open; colour < end; ++colour) {
        Word folded = 0, twice = 0;
        for (int w = 0; w < words(); ++w) {
          const Word left = colour->members[w] & possible[w];
          twice |= folded & left, folded |= left;
        }
        if (twice | (folded & (folded - 1))) continue;
        if (!folded) return blame(*colour, begin, open), true;
        int word = 0;
        for (int w = 1; w < words(); ++w) word += w * ((colour->members[w] & possible[w]) != 0);
        const Word* joined = row(64 * word + lowest_bit(folded));
        for (int w = 0; w < words(); ++w)
          ruled_out[w] = possible[w] & ~joined[w], possible[w] &= joined[w];
        ruled_out += words(), work_ += 15 + words();
        std::swap(*colour, *open++);
      }
    }
    return false;
  }

  // Spends the colour that ran out, and only those of the forced ones that led to it.
  void blame(Colour& empty, Colour* begin, Colour* end) {
    Set explained;
    copy(empty.members, explained);
    empty.spent = true;
    for (auto c = end - begin; c-- > 0;) {
      const Word* ruled_out = &memory_.ruled_out_[c * words()];
      Word common = 0;
      for (int w = 0; w < words(); ++w) common |= explained[w] & ruled_out[w];
      const Word if_blamed = common ? ~Word(0) : 0;  // A branch here could not be predicted.
      begin[c].spent |= common != 0;
      for (int w = 0; w < words(); ++w) explained[w] |= begin[c].members[w] & if_blamed;
    }
  }

  Bound& memory_;
  const Word* rows_;
  std::size_t stride_;
  int words_;
  Work work_ = 0;
};

Work Bound::strike(const Graph& graph, Word* set, int size) {
  int words = graph.words();
  while (words > 0 && !set[words - 1]) --words;
  if (words == 0 || size <= 0) return 0;
  // clang-format off
  switch (words) {
    case 1: return Pass<1>(*this, graph, words).strike(set, size);
    case 2: return Pass<2>(*this, graph, words).strike(set, size);
    case 3: return Pass<3>(*this, graph, words).strike(set, size);
    case 4: return Pass<4>(*this, graph, words).strike(set, size);
    case 5: return Pass<5>(*this, graph, words).strike(set, size);
    case 6: return Pass<6>(*this, graph, words).strike(set, size);
    case 7: return Pass<7>(*this, graph, words).strike(set, size);
    case 8: return Pass<8>(*this, graph, words).strike(set, size);
    default: return Pass<0>(*this, graph, words).strike(set, size);
  }
  // clang-format on
}

}  // namespace congeal::points::clique
