// The plan of a selection: what it knows about the place of the wanted element, and what it does next.
//
// A sample suggests a bracket round that place. One pass over the data counts the elements ahead of the bracket, and
// holds those inside, or a sample of them if they are too many. The counts are exact, so a bracket that misses also
// narrows the search. If several passes in a row do not, one is split at a single element, which must. One thread of
// each block keeps the plan, and all blocks decide alike because they decide by counts alone.
#pragma once

#include <cohort/select/entries.cuh>
#include <cohort/select/tally.cuh>

namespace cohort::detail::kinds {
struct sampling;
}  // namespace cohort::detail::kinds

namespace cohort::detail {

// An option of our own. Neither member can change a result.
struct sampling {
  using cohort_option = kinds::sampling;
  unsigned seed = 1;
  float margin = 3.5F;  // round an estimate, in standard deviations
};

// `nth` wants the element at a rank or at a running weight, and `top_k` all those up to a rank.
enum class selecting : unsigned char { one_rank, one_weight, first_ranks };

enum class selection_step : unsigned char {
  start_batch,
  replan,        // with no sample to go by
  sample_alike,  // every block draws the same sample
  sample,
  pass,
  trim,  // keep only some buckets of the candidate lists
  estimate,
  finish,
  over,
  give_up  // the order contradicts itself
};

// How many entries fit.
struct selection_room {
  unsigned blocks;
  unsigned threads;   // of a block
  unsigned in_block;  // one block can finish so many
  unsigned in_each;   // each candidate list is asked to hold so many, which leaves room for uneven shares
  unsigned in_team;
  unsigned batch;  // results from one pass, if they are more than `in_block`
};

struct selection_job {
  uint64_t count;     // of the elements
  uint64_t wanted;    // the rank, the units needed, or k
  bool can_draw;      // whether an element can be read by its position
  bool has_nominees;  // the candidate lists start with the results, among others whose ranks they do not tell
  selection_room room;
  sampling chance;
};

// Entries in the order of the candidate lists, whose masses are from `first` up to and including `last`.
struct mass_span {
  uint64_t first;
  uint64_t last;
};

template <class Entry, selecting What>
struct bracket_plan {
  using step = selection_step;
  static constexpr bool is_weighted = What == selecting::one_weight;
  static constexpr bool wants_many = What == selecting::first_ranks;

  // With what lies before it.
  struct known_cut {
    cut<Entry> where;
    uint64_t count;
    uint64_t mass;
  };

  selection_job work;
  step next;
  bool counts_keys;  // every weight is taken as 1
  bool is_complete;  // the candidate lists hold all that is inside the bracket
  bool is_thinned;
  bool is_final;  // the bracket starts at the first result that is still wanted
  bool is_tight;  // a final bracket has been too much for the team
  unsigned char stalls;
  float rate;  // if thinned, the chance of holding an element, for each `clamped` weight
  unsigned seed;
  unsigned samples;  // for each block to draw
  unsigned held;
  unsigned batch;

  uint64_t interval;  // of the data, for each of those, as a fraction of 2^64
  uint64_t target;    // the mass before the wanted element is at most this, and with its own more
  known_cut from;     // the bracket
  known_cut to;
  known_cut earliest;  // the wanted element surely lies between these two
  known_cut latest;
  known_cut delivered;

  // A weight that passes the target counts no more than one that just reaches it.
  COHORT_DEVICE float weight_scale() const { return arch::divide_roughly(1, static_cast<float>(target) + 1); }

  // The rest is for the thread that keeps the plan, except for `masses_sought`.
  COHORT_DEVICE void start(const selection_job& given) {
    work = given;
    seed = work.chance.seed;
    counts_keys = is_weighted && work.wanted == 0;
    delivered = {cut<Entry>::open(), 0, 0};
    batch = work.wanted <= work.room.in_block ? work.room.in_block : work.room.batch;
    target = is_weighted ? max_of(work.wanted, 1) - 1 : work.wanted;
    next = step::start_batch;
  }

  // Turns the first two steps into one of the others.
  COHORT_DEVICE void prepare() {
    if (next == step::replan) plan_pass();
    if (next == step::start_batch) start_batch();
  }

  // `any` is an entry that some block holds.
  COHORT_DEVICE void after_filling(const pass_tally& tally, const Entry& any) {
    any_ = any;
    held = tally.held;
    seed = seed * golden_ratio + 1;
    if (next == step::pass) return after_pass(tally);
    next = next == step::trim ? step::finish : step::estimate;
  }

  // Where the wanted entries lie among those held, whose masses add up to `total`. An estimate of `last` that is not
  // below the total, or of `first` that is 0, says nothing.
  COHORT_DEVICE mass_span masses_sought(uint64_t total) const {
    const uint64_t exact = target - from.mass;
    if (is_complete) return {wants_many && next == step::finish ? 0 : exact, exact};
    constexpr float unit = is_weighted ? sample_unit : 1;
    const float middle = share() * static_cast<float>(total);
    const float margin = unit * margin_at(middle / unit, share());
    const auto first = static_cast<uint64_t>(fmaxf(middle - margin, 0));
    return {first, max_of(static_cast<uint64_t>(fmaxf(middle + margin, 0)), first)};
  }

  // The cuts lie after those shares of a sample's mass.
  COHORT_DEVICE void aim(const cut<Entry>& first, const cut<Entry>& last, float first_share, float last_share) {
    const auto inside = static_cast<float>(to.count - from.count);
    const auto with_chance = [&](float share) {
      return inside *
             (share + 3 * arch::root_roughly(arch::divide_roughly(share * (1 - share), static_cast<float>(held))));
    };
    const float up_to_last = static_cast<float>(from.count - delivered.count) + with_chance(last_share);
    const float between = last_share - first_share;
    const float amount = between * (is_weighted ? weight_ : inside);
    to.where = last.is_open ? latest.where : last;
    if (wants_many && up_to_last <= static_cast<float>(final_room())) return pass_from_delivered();
    from.where = first.is_open ? earliest.where : first;
    // Light elements are more than their share of the weight says.
    pass_over((is_weighted ? 2 : 1) * with_chance(between), amount);
  }

  // From complete candidate lists, the two cuts are known exactly.
  COHORT_DEVICE void narrow(const known_cut& first, const known_cut& last) {
    learn(first);
    learn(last);
    is_tight |= next == step::finish;
    next = work.has_nominees ? step::start_batch : step::replan;
    work.has_nominees = false;
  }

  // The results before `to` have been delivered.
  COHORT_DEVICE void after_finish() {
    next = step::over;
    if (!wants_many || to.count >= work.wanted) return;
    delivered = to;
    next = step::start_batch;
  }

 private:
  // After so many passes in a row that have not narrowed the search.
  static constexpr unsigned stalls_to_hold_any = 3;
  static constexpr unsigned stalls_to_split = 4;

  // More would cost more than they save.
  static constexpr unsigned most_samples = 4096;
  static constexpr unsigned fewest_samples = 256;

  COHORT_DEVICE float margin_at(float middle, float share) const {
    return work.chance.margin * (arch::root_roughly(middle * (1 - share)) + 1);
  }

  // Of the bracket's mass, what lies before the wanted element.
  COHORT_DEVICE float share() const {
    const float before = static_cast<float>(target - from.mass) + 0.5F;
    return fminf(is_weighted ? arch::divide_roughly(before * weight_scale(), weight_)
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

    // The weights' total is not known. That of a median is twice the target.
    constexpr float likely_weight = 1.35F;
    const auto count = static_cast<float>(work.count);
    if (wants_many && (work.has_nominees || work.count - delivered.count <= work.room.in_team))
      return pass_from_delivered();
    if (work.count <= work.room.in_team || is_weighted || !work.can_draw)
      return pass_over(count, is_weighted ? likely_weight : count);
    plan_sample();
  }

  // The least sample whose bracket is likely to fit.
  COHORT_DEVICE void plan_sample() {
    const selection_room& room = work.room;
    const auto count = static_cast<float>(work.count);
    const float before = share();
    const float results = arch::divide_roughly(static_cast<float>(target - delivered.count), count);
    const auto likely_held = [&](unsigned drawn) {
      const auto size = static_cast<float>(drawn);
      const float margin = margin_at(before * size, before);
      const float inside = fmaxf(wants_many ? results * size + margin : 2 * margin, 0);
      return arch::divide_roughly((inside + 3 * arch::root_roughly(inside)) * count, size);
    };
    const unsigned most = min_of(room.in_each, most_samples);
    samples = min_of(max_of(room.threads, fewest_samples), most);

    // Blocks that draw the same sample need not meet, but it is smaller, so they then hold more.
    constexpr unsigned held_a_thread = 4;
    const unsigned few = min_of(room.in_each, held_a_thread * room.threads) * room.blocks;
    next = room.blocks > 1 && likely_held(samples) > static_cast<float>(few) ? step::sample : step::sample_alike;
    // A team cuts only at splitters, which widens its bracket.
    const float aim = next == step::sample ? 0.65F : 0.9F;
    const unsigned drawers = next == step::sample ? room.blocks : 1;
    COHORT_NO_UNROLL
    while (2 * samples <= most && likely_held(samples * drawers) > aim * static_cast<float>(room.in_team)) samples *= 2;
    interval = ~uint64_t{0} / (samples * drawers);
  }

  COHORT_DEVICE void pass_from_delivered() {
    from.where = delivered.where;
    next = step::pass;
    is_final = true;
    is_thinned = false;
  }

  // The bracket has about `count` elements, and this `amount` of them or of their clamped weights.
  COHORT_DEVICE void pass_over(float count, float amount) {
    constexpr float filled = 0.6F;
    const unsigned size = is_weighted ? work.room.in_team : min_of(work.room.in_each, most_samples) * work.room.blocks;
    next = step::pass;
    is_final = false;
    is_thinned = count > static_cast<float>(work.room.in_team);
    rate = arch::divide_roughly(filled * static_cast<float>(size), amount);
  }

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
      weight_ = arch::divide_roughly(fmaxf(static_cast<float>(tally.expected.value()), 1), sample_unit * rate);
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

  // No running weight passes the target.
  COHORT_DEVICE void take_the_last() {
    next = step::give_up;
    if (counts_keys) return;
    counts_keys = true;
    target = work.count - 1;
    next = step::start_batch;
  }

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
    pass_over(stalls >= stalls_to_hold_any ? 0 : count, is_weighted ? fminf(weight, count) : count);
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
