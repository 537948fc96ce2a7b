// partition_by on every way of sharing out rows.
#include "parts.cuh"

#include <memory>

namespace parts {
namespace {

namespace makers = test::makers;
using Catch::Matchers::ContainsSubstring;

struct job {
  const int* labels;
  unsigned count;
  std::int64_t* offsets;
  unsigned parts;
  unsigned multiple;
  int* origins;
  int* labels_out;
  test::share memory;
};

template <class... Options>
struct splitting {
  const job* jobs;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const job own = jobs[at.group];
    cohort::partition_by(g, cohort::range{own.labels, own.count}, cohort::range{own.offsets, own.parts + 1},
                         cohort::column{cohort::positions, own.origins}, cohort::column{own.labels, own.labels_out},
                         cohort::pad_to{own.multiple}, at.workspace(), Options::make(own)...);
    if constexpr (test::lends<Options...>) own.memory.overwrite(g, at);
  }
};

struct table {
  table(unsigned turn, unsigned count, int parts, unsigned multiple)
      : labels(draw_labels(turn, count, parts)), expected(labels, parts, multiple) {}

  std::vector<int> labels;
  split expected;
  test::buffer<int> on_labels{labels};
  test::buffer<std::int64_t> offsets = test::buffer<std::int64_t>(expected.offsets.size());
  test::buffer<int> origins = test::buffer<int>(expected.origins.size(), gap);
  test::buffer<int> labels_out = test::buffer<int>(expected.origins.size(), gap);
};

template <class Maker, class... Options>
struct trial {
  static void check() {
    unsigned turn = 0;
    for (const test::roster<Maker>& groups : test::rosters<Maker>()) {
      for (unsigned round = 0; round < (groups.slots() > 200 ? 1 : 3); ++round) check(groups, turn);
    }
  }

  static void check(const test::roster<Maker>& groups, unsigned& turn) {
    const auto memory = test::shares_for<test::lends<Options...>, cohort::partition_by, typename Maker::group>(groups);
    std::vector<std::unique_ptr<table>> tables;
    std::vector<job> jobs;
    for (const auto [first, size] : groups) {
      const auto parts = std::array{2U, 37U, 300U, 1U, 256U, 9000U, 8U, 1500U}[++turn % 8];
      const unsigned multiple = std::array{1U, 4U, 3U}[turn % 3];
      const unsigned count = test::awkward_count(turn, std::min(9 * size + 50, 3000U));
      const table& t = *tables.emplace_back(std::make_unique<table>(turn, count, parts, multiple));
      jobs.push_back({t.on_labels.data(), count, t.offsets.data(), parts, multiple, t.origins.data(),
                      t.labels_out.data(), memory.each[jobs.size()]});
    }
    groups.run(splitting<Options...>{test::buffer{jobs}.data()}, memory.total);
    for (const auto& t : tables) {
      INFO(groups << ", " << t->labels.size() << " rows in " << t->offsets.size() - 1 << " parts");
      CHECK(test::first_mismatch(t->offsets.to_host(), t->expected.offsets) == test::same);
      CHECK(test::first_mismatch(t->origins.to_host(), t->expected.origins) == test::same);
      CHECK(test::first_mismatch(t->labels_out.to_host(), t->expected.of(t->labels, gap)) == test::same);
    }
  }
};

enum class mistake : unsigned char {
  no_parts,
  no_padding,
  short_source,
  short_destination,
  narrow_positions,
  narrow_offsets,
  overlap,
  own_offsets
};

__global__ void make(mistake made, int* memory) {
  const unsigned count = made == mistake::narrow_positions ? 129 : 8;
  int own[3];
  const cohort::range offsets{made == mistake::own_offsets ? own : memory + 200, made == mistake::no_parts ? 1 : 3};
  cohort::partition_by(cohort::this_thread{}, cohort::range{memory, count}, offsets,
                       cohort::column{cohort::range{memory, made == mistake::short_source ? 7 : count},
                                      cohort::range{memory + (made == mistake::overlap ? 4 : 300),
                                                    made == mistake::short_destination ? 7 : count}},
                       cohort::column{cohort::positions, reinterpret_cast<signed char*>(memory + 500)},
                       cohort::pad_to{made == mistake::no_padding       ? 0
                                      : made == mistake::narrow_offsets ? 1U << 31
                                                                        : 1});
}

}  // namespace

TEMPLATE_TEST_CASE("rows go to their parts in order", "", trial<makers::scattered_lanes>, trial<makers::block>,
                   (trial<makers::strided_warps, test::with::scratch>), trial<makers::straddling_threads>,
                   trial<makers::cluster>, trial<makers::grid>) {
  TestType::check();
}

TEST_CASE("partition_by reports its misuse", "[trap]") {
  const test::buffer<int> memory(600, 0);
  const auto [made, message] = GENERATE(Catch::Generators::table<mistake, const char*>(
      {{mistake::no_parts, "one more than the parts"},
       {mistake::no_padding, "a pad_to from 1"},
       {mistake::short_source, "the source of a column is shorter than the labels"},
       {mistake::short_destination, "too short for the parts and their padding"},
       {mistake::narrow_positions, "too narrow for the positions"},
       {mistake::narrow_offsets, "the offsets of partition_by are too narrow"},
       {mistake::overlap, "must lie apart"},
       {mistake::own_offsets, "they cannot be a thread's own"}}));
  CHECK_THAT(test::failure_of({.block = 1}, make, made, memory.data()), ContainsSubstring(message));
}

}  // namespace parts
