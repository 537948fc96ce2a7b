// Segments and runs on groups inside a kernel, against plain loops.
#include "shapes.cuh"

namespace ragged {
namespace {

using ranges::slice;
using ranges::slices;

// One for each way in which lanes lie in a warp, and in which warps meet.
using walkers = std::tuple<makers::lane_runs, makers::scattered_lanes, makers::block, makers::straddling_threads,
                           makers::cluster, makers::grid>;

struct segments_body {
  const slice* parts;
  const slice* bounds;
  const test::share* memory;
  const int* offsets;
  affine* data;
  affine* folded;
  unsigned* places;
  unsigned* saw_padding;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    const cohort::segments form{part.of(data), bounds[at.group].of(offsets)};
    const folds::compose op{saw_padding};
    const cohort::init start{affine{3, 5}};
    cohort::reduce(g, form, folded + bounds[at.group].first, op, start, at.workspace(), memory[at.group].scratch());
    memory[at.group].overwrite(g, at);
    cohort::exclusive_scan(g, form, form.data, op, start, at.workspace());
    cohort::expand(g, form.offsets, note_places{places + 3 * part.first});
  }
};

TEMPLATE_LIST_TEST_CASE("segments are reduced, scanned and expanded in order", "", walkers) {
  unsigned turn = 0;
  for (unsigned round = 0; round < 3; ++round) {
    for (const auto& groups : test::rosters<TestType>()) {
      CAPTURE(groups, turn);
      const slices parts(groups, turn + 3, 20);
      const auto maps = ranges::random_maps(parts.total);
      auto scanned = maps;
      std::vector<affine> folded;
      std::vector<unsigned> places(3 * maps.size());
      std::vector<int> offsets;
      std::vector<slice> bounds;
      for (const slice part : parts.list) {
        const auto own = draw_offsets<int>(turn++, part.count);
        bounds.push_back({static_cast<unsigned>(offsets.size()), static_cast<unsigned>(own.size())});
        offsets.insert(offsets.end(), own.begin(), own.end());
        std::ranges::copy(reduced(part.in(scanned), own, folds::composing::reference), std::back_inserter(folded));
        folded.emplace_back(0, 0);
        scan_each(part.in(scanned), own, false, false);
        expect_places(std::span{places}.subspan(std::size_t{3} * part.first), own);
      }
      using form = cohort::segments<affine*, cohort::range<const int*>>;
      const auto lent = test::shares_for<true, cohort::reduce, typename TestType::group, form>(groups);
      const test::buffer on_parts{parts.list};
      const test::buffer on_bounds{bounds};
      const test::buffer shares{lent.each};
      const test::buffer on_offsets{offsets};
      const test::buffer data{maps};
      const test::buffer<affine> out(folded.size(), {0, 0});
      const test::buffer<unsigned> noted(places.size(), 0);
      const test::buffer<unsigned> saw_padding(1, 0);
      groups.run(segments_body{on_parts.data(), on_bounds.data(), shares.data(), on_offsets.data(), data.data(),
                               out.data(), noted.data(), saw_padding.data()},
                 lent.total);
      CHECK(test::first_mismatch(out.to_host(), folded) == test::same);
      CHECK(test::first_mismatch(data.to_host(), scanned) == test::same);
      CHECK(test::first_mismatch(noted.to_host(), places) == test::same);
      CHECK(saw_padding.to_host()[0] == 0);
    }
  }
}

// In place.
struct runs_body {
  const slice* parts;
  short* keys;
  affine* data;
  std::uint64_t* counts;
  unsigned* saw_padding;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    counts[at.slot()] = cohort::reduce_by_key(g, part.of(keys), data + part.first, part.of(keys), part.of(data),
                                              folds::compose{saw_padding}, cohort::init{affine{3, 5}}, at.workspace());
  }
};

TEMPLATE_LIST_TEST_CASE("each run of equal keys is reduced in order", "", walkers) {
  unsigned turn = 0;
  for (unsigned round = 0; round < 2; ++round) {
    for (const auto& groups : test::rosters<TestType>()) {
      CAPTURE(groups, turn);
      const slices parts(groups, turn + 3, 20);
      auto maps = ranges::random_maps(parts.total);
      const test::buffer data{maps};
      std::vector<short> keys(parts.total);
      auto firsts = keys;
      std::vector<std::uint64_t> counts;
      for (unsigned g = 0; g < groups.count(); ++g) {
        const slice part = parts.list[g];
        const runs own(turn++, part.count);
        std::ranges::copy(own.keys, part.in(keys).begin());
        std::ranges::copy(own.keys, part.in(firsts).begin());
        std::ranges::copy(own.firsts, part.in(firsts).begin());
        std::ranges::copy(reduced(part.in(maps), own.offsets, folds::composing::reference), part.in(maps).begin());
        counts.insert(counts.end(), groups[g].size, own.firsts.size());
      }
      const test::buffer on_parts{parts.list};
      const test::buffer on_keys{keys};
      const test::buffer<std::uint64_t> found(counts.size());
      const test::buffer<unsigned> saw_padding(1, 0);
      groups.run(runs_body{on_parts.data(), on_keys.data(), data.data(), found.data(), saw_padding.data()});
      CHECK(test::first_mismatch(found.to_host(), counts) == test::same);
      CHECK(test::first_mismatch(on_keys.to_host(), firsts) == test::same);
      CHECK(test::first_mismatch(data.to_host(), maps) == test::same);
      CHECK(saw_padding.to_host()[0] == 0);
    }
  }
}

// In place.
struct encoding_body {
  const slice* parts;
  short* keys;
  unsigned short* lengths;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    static_cast<void>(
        cohort::unique(g, part.of(keys), part.of(keys), cohort::run_lengths{part.of(lengths)}, at.workspace()));
  }
};

TEMPLATE_TEST_CASE("each run of equal keys gets its length", "", makers::scattered_lanes, makers::block) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    CAPTURE(groups, turn);
    const slices parts(groups, turn + 3, 20);
    std::vector<short> keys(parts.total);
    auto firsts = keys;
    std::vector<unsigned short> lengths(parts.total);
    for (const slice part : parts.list) {
      const runs own(turn++, part.count);
      std::ranges::copy(own.keys, part.in(keys).begin());
      std::ranges::copy(own.keys, part.in(firsts).begin());
      std::ranges::copy(own.firsts, part.in(firsts).begin());
      for (std::size_t s = 0; s < own.firsts.size(); ++s)
        part.in(lengths)[s] = static_cast<unsigned short>(own.offsets[s + 1] - own.offsets[s]);
    }
    const test::buffer on_parts{parts.list};
    const test::buffer on_keys{keys};
    const test::buffer<unsigned short> found(lengths.size(), 0);
    groups.run(encoding_body{on_parts.data(), on_keys.data(), found.data()});
    CHECK(test::first_mismatch(on_keys.to_host(), firsts) == test::same);
    CHECK(test::first_mismatch(found.to_host(), lengths) == test::same);
  }
}

constexpr unsigned items = 3;

// Each group has `items` times its slots of every array, and all but the last two hold data.
struct items_body {
  const short* keys;
  const unsigned char* flags;
  affine* by_keys;
  affine* by_flags;
  unsigned* saw_padding;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const auto part = [&](auto* all) { return cohort::range{all + at.first * items, at.size * items - 2}; };
    const cohort::valid count{part(keys).count};
    const folds::compose op{saw_padding};
    const cohort::init start{affine{3, 5}};
    short own_keys[items] = {};
    unsigned char own_flags[items] = {};
    affine forward[items] = {{2, 2}, {2, 2}, {2, 2}};
    affine backward[items] = {{2, 2}, {2, 2}, {2, 2}};
    cohort::load(g, part(keys), own_keys, cohort::striped);
    cohort::load(g, part(by_keys), forward, cohort::striped);
    cohort::load(g, part(flags), own_flags);
    cohort::load(g, part(by_flags), backward);
    cohort::inclusive_scan(g, forward, op, start, cohort::by_key{own_keys}, count, cohort::striped, at.workspace());
    cohort::exclusive_scan(g, backward, op, start, cohort::heads{own_flags}, count, cohort::reverse, at.workspace());
    cohort::store(g, part(by_keys), forward, cohort::striped);
    cohort::store(g, part(by_flags), backward);
  }
};

TEMPLATE_TEST_CASE("a scan of items starts again at each flag or new key", "", makers::scattered_lanes, makers::block,
                   makers::grid) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    auto forward = ranges::random_maps(std::size_t{groups.slots()} * items);
    auto backward = forward;
    const test::buffer by_keys{forward};
    const test::buffer by_flags{backward};
    std::vector<short> keys(forward.size());
    std::vector<unsigned char> flags(forward.size());
    for (const auto [first, size] : groups) {
      const slice part{first * items, size * items - 2};
      const runs own(turn++, part.count);
      std::ranges::copy(own.keys, part.in(keys).begin());
      std::ranges::copy(own.flags, part.in(flags).begin());
      scan_each(part.in(forward), own.offsets, true, false);
      scan_each(part.in(backward), own.offsets, false, true);
    }
    const test::buffer on_keys{keys};
    const test::buffer on_flags{flags};
    const test::buffer<unsigned> saw_padding(1, 0);
    groups.run(items_body{on_keys.data(), on_flags.data(), by_keys.data(), by_flags.data(), saw_padding.data()});
    CHECK(test::first_mismatch(by_keys.to_host(), forward) == test::same);
    CHECK(test::first_mismatch(by_flags.to_host(), backward) == test::same);
    CHECK(saw_padding.to_host()[0] == 0);
  }
}

}  // namespace
}  // namespace ragged
