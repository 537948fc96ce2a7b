// The decisions of a Floyd-Rivest selection: what is known about the place of the wanted element in the order, and
// which step comes next. sampled.cuh carries out the steps.
//
// A sample suggests a bracket: two cuts in the order that probably have the wanted element between them. One pass over
// the data counts the elements ahead of the bracket, and holds those inside it. If they are too many, the pass is
// thinned: it holds a random sample of them. The counts are exact, so a bracket that misses also narrows the search. If
// several passes in succession do not narrow it, the next bracket is a single element, which always does.
//
// One thread of each block keeps the plan. All blocks decide alike, because they decide from the same counts.
#pragma once

#include <cohort/select/entries.cuh>
#include <cohort/select/tally.cuh>

namespace cohort::detail::kinds {
struct sampling;
}  // namespace cohort::detail::kinds

namespace cohort::detail {

// An internal option that controls the samples. Neither member can change a result.
struct sampling {
  using cohort_option = kinds::sampling;
  unsigned seed = 1;
  float margin = 3.5F;  // of a bracket, on each side of the estimate, in standard deviations
};

// `nth` wants the element at a rank or at a running weight, and `top_k` all those up to a rank.
enum class selecting : unsigned char { one_rank, one_weight, first_ranks };

enum class selection_step : unsigned char {
  start_batch,   // begin the search, or that for the next batch of a top-k's results
  replan,        // choose a bracket with no sample to go by
  sample_alike,  // every block draws the same sample
  sample,        // each block draws a different sample
  pass,          // read all the data
  trim,          // keep only some buckets of the candidate lists
  estimate,      // choose a narrower bracket from the entries that are held
  finish,        // rank the entries that are held, and deliver the results
  over,
  give_up  // the order contradicts itself
};

// The size of a selection's team, and how many entries it has room for.
struct selection_room {
  unsigned blocks;
  unsigned threads;   // of a block
  unsigned in_block;  // the most that one block can rank
  unsigned in_each;   // the planned number in each candidate list, which leaves room for an uneven spread
  unsigned in_team;   // the planned number in all the lists
  unsigned batch;     // results from one pass, if they are more than `in_block`
};

struct selection_job {
  uint64_t count;     // of the elements
  uint64_t wanted;    // the rank, the mass needed, or k
  bool can_draw;      // whether an element can be read by its position
  bool has_nominees;  // the candidate lists start with entries that include all the results
  selection_room room;
  sampling chance;
};

// Two values of the running mass of the sorted entries. They stand for the entries from the one that covers `first` up
// to and including the one that covers `last`.
struct mass_span {
  uint64_t first;
  uint64_t last;
};

// The state of the search, and the choice of its next step. Without weights every mass is 1, so a mass is a count.
template <class Entry, selecting What>
struct bracket_plan {
  using step = selection_step;
  static constexpr bool is_weighted = What == selecting::one_weight;
  static constexpr bool wants_many = What == selecting::first_ranks;

  // A cut, with the number and the mass of the elements before it.
  struct known_cut {
    cut<Entry> where;
    uint64_t count;
    uint64_t mass;
  };

  selection_job work;
  step next;
  bool counts_keys;      // every weight is taken as 1
  bool is_complete;      // the candidate lists hold all that is inside the bracket
  bool is_thinned;       // the pass holds only a sample of what is inside the bracket
  bool is_final;         // the bracket starts at the first result that is still wanted
  bool is_tight;         // a final bracket was too large for the team, so the next must fit one block
  unsigned char stalls;  // passes in succession that have not narrowed the search
  float rate;            // if thinned, the chance of holding an element; with weights, times its clamped weight
  unsigned seed;
  unsigned samples;  // for each block to draw
  unsigned held;     // entries in all the candidate lists
  unsigned batch;    // results to seek at once

  uint64_t interval;  // the length of data that each sample is drawn from, where 2^64 is all of it
  uint64_t target;    // the wanted element is the first at which the running mass exceeds this
  known_cut from;     // the bracket
  known_cut to;
  known_cut earliest;  // the wanted element surely lies between these two
  known_cut latest;
  known_cut delivered;  // the results before this cut have been delivered

  // An element's clamped weight is its mass times this, but at most 1. So a weight that passes the target by itself
  // counts no more than one that just reaches it.
  COHORT_DEVICE float weight_scale() const { return arch::divide_roughly(1, static_cast<float>(target) + 1); }

  // Only the thread that keeps the plan calls the functions from here on, except for `masses_sought`.
  COHORT_DEVICE void start(const selection_job& given) {
    work = given;
    seed = work.chance.seed;
    counts_keys = is_weighted && work.wanted == 0;
    delivered = {cut<Entry>::open(), 0, 0};
    batch = work.wanted <= work.room.in_block ? work.room.in_block : work.room.batch;
    target = is_weighted ? max_of(work.wanted, 1) - 1 : work.wanted;
    next = step::start_batch;
  }

  // If the next step is `start_batch` or `replan`, decides which sample or pass comes next.
  COHORT_DEVICE void prepare() {
    if (next == step::replan) plan_pass();
    if (next == step::start_batch) start_batch();
  }

  // Chooses the next step once the candidate lists are filled. `any` is an entry that some block holds.
  COHORT_DEVICE void after_filling(const pass_tally& tally, const Entry& any) {
    any_ = any;
    held = tally.held;
    seed = seed * golden_ratio + 1;
    if (next == step::pass) return after_pass(tally);
    next = next == step::trim ? step::finish : step::estimate;
  }

  // Where the wanted entries lie among those held, whose masses add up to `total`. For a sample this is an estimate: a
  // `first` of 0, or a `last` that is not below the total, then sets no bound on that side.
  COHORT_DEVICE mass_span masses_sought(uint64_t total) const {
    const uint64_t exact = target - from.mass;
    if (is_complete) return {wants_many && next == step::finish ? 0 : exact, exact};
    constexpr float entry_mass = is_weighted ? sample_mass : 1;
    const float middle = fraction_before() * static_cast<float>(total);
    const float margin = entry_mass * margin_at(middle / entry_mass, fraction_before());
    const auto first = static_cast<uint64_t>(::fmaxf(middle - margin, 0));
    return {first, max_of(static_cast<uint64_t>(::fmaxf(middle + margin, 0)), first)};
  }

  // Plans a pass whose bracket has these two cuts. The fractions say how much of the sample's mass lies before each.
  COHORT_DEVICE void aim(const cut<Entry>& first, const cut<Entry>& last, float first_fraction, float last_fraction) {
    const auto inside = static_cast<float>(to.count - from.count);
    const auto with_chance = [&](float fraction) {
      return inside * (fraction + safety_deviations * arch::root_roughly(arch::divide_roughly(
                                                          fraction * (1 - fraction), static_cast<float>(held))));
    };
    const float up_to_last = static_cast<float>(from.count - delivered.count) + with_chance(last_fraction);
    const float between = last_fraction - first_fraction;
    const float amount = between * (is_weighted ? weight_ : inside);
    to.where = last.is_open ? latest.where : last;
    if (wants_many && up_to_last <= static_cast<float>(final_room())) return pass_from_delivered();
    from.where = first.is_open ? earliest.where : first;
    // A bracket of light elements holds more of them than its fraction of the weight suggests.
    constexpr int light_factor = 2;
    pass_over((is_weighted ? light_factor : 1) * with_chance(between), amount);
  }

  // Narrows the search to two cuts whose counts are exact, because they come from complete candidate lists.
  COHORT_DEVICE void narrow(const known_cut& first, const known_cut& last) {
    learn(first);
    learn(last);
    is_tight |= next == step::finish;
    next = work.has_nominees ? step::start_batch : step::replan;
    work.has_nominees = false;
  }

  // Ends the selection or starts the next batch, once the results before `to` have been delivered.
  COHORT_DEVICE void after_finish() {
    next = step::over;
    if (!wants_many || to.count >= work.wanted) return;
    delivered = to;
    next = step::start_batch;
  }

 private:
  // An estimate of how many elements a bracket has is raised by so many standard deviations.
  static constexpr int safety_deviations = 3;

  // After so many stalls, a pass is no longer thinned and holds whichever elements fit. After one more, its bracket is
  // a single element.
  static constexpr unsigned stalls_to_hold_any = 3;
  static constexpr unsigned stalls_to_split = 4;

  // The size of a block's sample. A larger one would cost more than it saves.
  static constexpr unsigned most_samples = 4096;
  static constexpr unsigned fewest_samples = 256;

  COHORT_DEVICE float margin_at(float middle, float fraction) const {
    return work.chance.margin * (arch::root_roughly(middle * (1 - fraction)) + 1);
  }

  // The fraction of the bracket's mass that lies before the wanted element.
  COHORT_DEVICE float fraction_before() const {
    const float before = static_cast<float>(target - from.mass) + 0.5F;
    return ::fminf(is_weighted ? arch::divide_roughly(before * weight_scale(), weight_)
                               : arch::divide_roughly(before, static_cast<float>(to.count - from.count)),
                   1);
  }

  COHORT_DEVICE unsigned final_room() const {
    return is_tight || stalls >= stalls_to_hold_any ? work.room.in_block : work.room.in_team;
  }

  COHORT_DEVICE void start_batch() {
    if (wants_many) target = min_of(work.wanted, delivered.count + batch) - 1;
    earliest = delivered;
    latest = {cut<Entry>::open(), work.count, is_weighted ? ~uint64_t{0} : work.count};
    from = {cut<Entry>::open(), 0, 0};
    to = latest;
    is_complete = is_tight = knows_weight_ = false;
    stalls = 0;
    width_ = work.count - delivered.count;

    // A guess at the sum of the clamped weights, which is not known yet. For a median it is 2.
    constexpr float likely_weight = 1.35F;
    const auto count = static_cast<float>(work.count);
    if (wants_many && (work.has_nominees || work.count - delivered.count <= work.room.in_team))
      return pass_from_delivered();
    if (work.count <= work.room.in_team || is_weighted || !work.can_draw)
      return pass_over(count, is_weighted ? likely_weight : count);
    plan_sample();
  }

  // Plans the smallest sample whose bracket is likely to fit in the candidate lists.
  COHORT_DEVICE void plan_sample() {
    const selection_room& room = work.room;
    const auto count = static_cast<float>(work.count);
    const float before = fraction_before();
    const float results = arch::divide_roughly(static_cast<float>(target - delivered.count), count);
    const auto likely_held = [&](unsigned drawn) {
      const auto size = static_cast<float>(drawn);
      const float margin = margin_at(before * size, before);
      const float inside = ::fmaxf(wants_many ? results * size + margin : 2 * margin, 0);
      return arch::divide_roughly((inside + safety_deviations * arch::root_roughly(inside)) * count, size);
    };
    const unsigned most = min_of(room.in_each, most_samples);
    samples = min_of(max_of(room.threads, fewest_samples), most);

    // Blocks that all draw the same sample need not sync. But that sample is smaller than their joint one, so the
    // bracket is wider and they hold more.
    constexpr unsigned held_a_thread = 4;
    const unsigned few = min_of(room.in_each, held_a_thread * room.threads) * room.blocks;
    next = room.blocks > 1 && likely_held(samples) > static_cast<float>(few) ? step::sample : step::sample_alike;
    // How full the bracket should make the lists. A joint sample is cut only at splitters, which widens its bracket.
    constexpr float joint_fill = 0.65F;
    constexpr float alike_fill = 0.9F;
    const float aim = next == step::sample ? joint_fill : alike_fill;
    const unsigned drawers = next == step::sample ? room.blocks : 1;
    COHORT_NO_UNROLL
    while (2 * samples <= most && likely_held(samples * drawers) > aim * static_cast<float>(room.in_team)) samples *= 2;
    interval = ~uint64_t{0} / (samples * drawers);
  }

  // Plans a final pass, which holds everything from the last result that was delivered up to `to`.
  COHORT_DEVICE void pass_from_delivered() {
    from.where = delivered.where;
    next = step::pass;
    is_final = true;
    is_thinned = false;
  }

  // Plans a pass whose bracket has about `count` elements, and thins it if they would not fit. `amount` is their number
  // or, with weights, the sum of their clamped weights.
  COHORT_DEVICE void pass_over(float count, float amount) {
    constexpr float filled = 0.6F;  // the fraction of the room that a thinned pass should fill
    const unsigned size = is_weighted ? work.room.in_team : min_of(work.room.in_each, most_samples) * work.room.blocks;
    next = step::pass;
    is_final = false;
    is_thinned = count > static_cast<float>(work.room.in_team);
    rate = arch::divide_roughly(filled * static_cast<float>(size), amount);
  }

  // Moves `earliest` or `latest` to this cut, if it is nearer to the wanted element.
  COHORT_DEVICE void learn(const known_cut& found) {
    if (found.where.is_open) return;
    if (found.mass <= target && found.count > earliest.count) earliest = found;
    if (found.mass > target && found.count < latest.count) latest = found;
  }

  COHORT_DEVICE void after_pass(const pass_tally& tally) {
    from.count = tally.ahead.value();
    to.count = from.count + tally.inside.value();
    from.mass = is_weighted ? tally.ahead_mass.value() : from.count;
    to.mass = is_weighted ? saturating_plus{}(from.mass, tally.inside_mass.value()) : to.count;
    if (is_weighted)
      weight_ = arch::divide_roughly(::fmaxf(static_cast<float>(tally.expected.value()), 1), sample_mass * rate);
    is_complete = held == to.count - from.count;
    if (is_weighted && is_thinned && from.where.is_open && to.where.is_open) to.mass = latest.mass;
    if (is_weighted && to.where.is_open) {
      latest.mass = to.mass;
      if (to.mass <= target) return take_the_last();
    }
    if (is_final && (from.count != delivered.count || tally.prints.low != 0)) {
      next = step::give_up;
      return;
    }
    learn(from);
    learn(to);
    count_stall();

    const bool has_hit = from.mass <= target && target < to.mass;
    const bool is_hopeful = stalls < stalls_to_hold_any;
    if (has_hit && is_complete && (!wants_many || is_final) && (is_hopeful || held <= work.room.in_block)) {
      next = step::finish;
    } else if (has_hit && tally.lost == 0 && held > 0 && is_hopeful) {
      next = step::estimate;
    } else {
      is_tight |= has_hit && is_final;
      knows_weight_ = has_hit && is_thinned;
      next = step::replan;
    }
  }

  COHORT_DEVICE void count_stall() {
    const uint64_t width = max_of(latest.count, earliest.count) - earliest.count;
    stalls = width < width_ ? 0 : stalls + 1;
    width_ = width;
  }

  // No running weight exceeds the target, so the answer is the last element. Starts again, and seeks it by its rank.
  COHORT_DEVICE void take_the_last() {
    next = step::give_up;
    if (counts_keys) return;
    counts_keys = true;
    target = work.count - 1;
    next = step::start_batch;
  }

  // Plans a pass over all that is still in question, with no sample to go by.
  COHORT_DEVICE void plan_pass() {
    if (wants_many && target - delivered.count >= work.room.in_block && (is_tight || stalls >= stalls_to_hold_any)) {
      batch = max_of(static_cast<unsigned>(target - delivered.count) / 2, work.room.in_block);
      next = step::start_batch;
      return;
    }
    if (stalls > stalls_to_split || latest.count <= earliest.count) {
      next = step::give_up;
      return;
    }
    from.where = earliest.where;
    to.where = latest.where;
    if (wants_many && latest.count - delivered.count <= final_room()) return pass_from_delivered();

    const auto count = static_cast<float>(latest.count - earliest.count);
    const float weight = knows_weight_ ? weight_ : static_cast<float>(latest.mass - earliest.mass) * weight_scale();
    pass_over(stalls >= stalls_to_hold_any ? 0 : count, is_weighted ? ::fminf(weight, count) : count);
    knows_weight_ = false;
    if (stalls == stalls_to_split && held > 0) {
      from.where = cut<Entry>::before(any_);
      to.where = cut<Entry>::after(any_);
    }
  }

  Entry any_;
  bool knows_weight_;
  float weight_;    // the clamped weights inside the bracket, if it was thinned
  uint64_t width_;  // elements from `earliest` to `latest`, after the last pass
};

}  // namespace cohort::detail
