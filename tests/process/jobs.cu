#include "jobs.cuh"

#include <algorithm>
#include <cohort/gpu.cuh>
#include <numeric>

#include "support/random.hpp"
#include "support/runtime.hpp"

namespace process {
namespace {

using cohort::into;
using cohort::range;
using cohort::whole_gpu;
using test::detail::check;

constexpr unsigned most_bins = 70'000;

numbers counting(std::size_t size) {
  numbers all(size);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

template <class Key>
numbers positions_by(std::size_t size, Key key_at) {
  numbers all = counting(size);
  std::stable_sort(all.begin(), all.end(), [&](unsigned a, unsigned b) { return key_at(a) < key_at(b); });
  return all;
}

numbers gathered(const numbers& from, const numbers& map) {
  numbers to;
  for (const unsigned at : map) to.push_back(from[at]);
  return to;
}

// Most are short, and a few take a large part of the data.
numbers random_bounds(std::size_t size) {
  numbers bounds{0};
  while (bounds.back() < size) {
    const std::size_t longest = test::random_bits() % (size / 40 + 1) == 0 ? size / 3 + 1 : 20;
    bounds.push_back(
        static_cast<unsigned>(std::min(size, bounds.back() + test::random_value<std::size_t>(1, longest))));
  }
  return bounds;
}

numbers segments_in(const numbers& bounds) {
  numbers all;
  for (unsigned s = 0; s + 1 < bounds.size(); ++s) all.resize(bounds[s + 1], s);
  return all;
}

template <class T>
bool starts_with(const test::buffer<T>& memory, const std::vector<T>& expected, cudaStream_t stream) {
  if (expected.empty()) return true;
  std::vector<T> found(expected.size());
  check(cudaMemcpyAsync(found.data(), memory.data(), found.size() * sizeof(T), cudaMemcpyDeviceToHost, stream));
  check(cudaMemsetAsync(memory.data(), test::poison, found.size() * sizeof(T), stream));
  check(cudaStreamSynchronize(stream));
  return found == expected;
}

}  // namespace

workload::workload(std::size_t length)
    : size_(length),
      values_(test::random_vector<unsigned>(length, 0, 9'999'999)),
      bounds_(random_bounds(length)),
      segments_(segments_in(bounds_)),
      order_(positions_by(length, [this](unsigned at) { return values_[at]; })),
      data_(values_),
      offsets_(bounds_),
      keys_(segments_),
      map_(order_),
      first_(2 * length + most_bins),
      second_(2 * length + most_bins),
      result_(2) {
  add_folds();
  add_scans();
  add_movers();
  add_ragged();
  add_sorts();
  add_searches();
  add_selections();
  check(cudaDeviceSynchronize());
}

bool workload::is_right(const job& done, cudaStream_t stream) const {
  const bool matches[] = {starts_with(first_, done.expected.first, stream),
                          starts_with(second_, done.expected.second, stream),
                          starts_with(result_, done.expected.result, stream)};
  return std::ranges::all_of(matches, std::identity{});
}

const job& workload::named(const std::string& name) const { return *std::ranges::find(jobs, name, &job::name); }

void workload::add_folds() {
  const into single{result()};
  jobs.push_back({"reduce",
                  [=, this](const whole_gpu& gpu) { cohort::reduce(gpu, data(), single); },
                  {.result = {std::accumulate(values_.begin(), values_.end(), std::uint64_t{0})}}});
  jobs.push_back({"arg_min",
                  [this](const whole_gpu& gpu) {
                    cohort::arg_min(gpu, data(),
                                    into{reinterpret_cast<cohort::indexed<unsigned, std::uint64_t>*>(first())});
                    cohort::copy(gpu, range{reinterpret_cast<const std::uint64_t*>(first()) + 1, 1}, result());
                  },
                  {.first = {values_[order_[0]]}, .result = {order_[0]}}});
  jobs.push_back({"count_if",
                  [=, this](const whole_gpu& gpu) { cohort::count_if(gpu, data(), is_odd{}, single); },
                  {.result = {static_cast<std::uint64_t>(std::ranges::count_if(values_, is_odd{}))}}});
  const auto odd = std::ranges::find_if(segments_, is_odd{});
  jobs.push_back({"find_first",
                  [=, this](const whole_gpu& gpu) { cohort::find_first(gpu, keys(), is_odd{}, single); },
                  {.result = {static_cast<std::uint64_t>(odd == segments_.end() ? -1 : odd - segments_.begin())}}});
  for (const unsigned bins : {100U, most_bins}) {
    numbers counts(bins);
    for (const unsigned value : values_) ++counts[value % bins];
    jobs.push_back({"histogram " + std::to_string(bins),
                    [=, this](const whole_gpu& gpu) {
                      cohort::histogram(gpu, data(), range{first(), bins}, cohort::transform{remainder_of{bins}});
                    },
                    {counts}});
  }
}

void workload::add_scans() {
  numbers out(size_);
  std::inclusive_scan(values_.begin(), values_.end(), out.begin());
  jobs.push_back({"scan", [this](const whole_gpu& gpu) { cohort::inclusive_scan(gpu, data(), first()); }, {out}});
  std::adjacent_difference(values_.begin(), values_.end(), out.begin());
  jobs.push_back(
      {"differences", [this](const whole_gpu& gpu) { cohort::adjacent_difference(gpu, data(), first()); }, {out}});
  outcome parts;
  std::ranges::partition_copy(values_, std::back_inserter(parts.first), std::back_inserter(parts.second), is_odd{});
  parts.result = {parts.first.size()};
  jobs.push_back({"compact",
                  [this](const whole_gpu& gpu) {
                    cohort::compact(gpu, data(), is_odd{}, first(), cohort::rejected{second()}, into{result()});
                  },
                  parts});
}

void workload::add_movers() {
  jobs.push_back({"copy and fill",
                  [this](const whole_gpu& gpu) {
                    cohort::copy(gpu, data(), first());
                    cohort::fill(gpu, range{second(), size_}, 7);
                  },
                  {values_, numbers(size_, 7)}});
  jobs.push_back({"gather and scatter",
                  [this](const whole_gpu& gpu) {
                    cohort::gather(gpu, map(), cohort::column{data(), first()});
                    cohort::scatter(gpu, map(), cohort::column{first(), second()});
                  },
                  {gathered(values_, order_), values_}});
  for (const unsigned parts : {7U, 1000U}) {
    numbers starts(parts + 1);
    for (const unsigned value : values_) ++starts[value % parts + 1];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
    jobs.push_back(
        {"partition_by " + std::to_string(parts),
         [=, this](const whole_gpu& gpu) {
           cohort::partition_by(gpu, data(), range{second(), parts + 1}, cohort::column{data_.data(), first()},
                                cohort::transform{remainder_of{parts}});
         },
         {gathered(values_, positions_by(size_, [&](unsigned at) { return values_[at] % parts; })), starts}});
  }
}

void workload::add_ragged() {
  const cohort::segments each{data(), offsets()};
  const std::size_t count = bounds_.size() - 1;
  numbers sums(count);
  numbers lengths(count);
  numbers running;
  for (std::size_t at = 0; at < size_; ++at) {
    running.push_back(sums[segments_[at]] += values_[at]);
    ++lengths[segments_[at]];
  }
  jobs.push_back({"reduce segments", [=, this](const whole_gpu& gpu) { cohort::reduce(gpu, each, first()); }, {sums}});
  jobs.push_back(
      {"scan segments", [=, this](const whole_gpu& gpu) { cohort::inclusive_scan(gpu, each, first()); }, {running}});
  jobs.push_back(
      {"scan by key",
       [=, this](const whole_gpu& gpu) { cohort::inclusive_scan(gpu, data(), first(), cohort::by_key{keys()}); },
       {running}});
  jobs.push_back({"reduce_by_key",
                  [=, this](const whole_gpu& gpu) {
                    cohort::reduce_by_key(gpu, keys(), data_.data(), first(), second(), into{result()});
                  },
                  {counting(count), sums, {count}}});
  jobs.push_back({"unique",
                  [=, this](const whole_gpu& gpu) {
                    cohort::unique(gpu, keys(), first(), cohort::run_lengths{second()}, into{result()});
                  },
                  {counting(count), lengths, {count}}});
  jobs.push_back(
      {"expand", [this](const whole_gpu& gpu) { cohort::expand(gpu, offsets(), note_segment{first()}); }, {segments_}});
  for (const std::size_t length : {std::min<std::size_t>(size_, 5), size_ / 3 + 1}) {
    numbers best;
    for (auto row = values_.begin(); best.size() < size_ / length; row += static_cast<std::ptrdiff_t>(length))
      best.push_back(static_cast<unsigned>(std::max_element(row, row + static_cast<std::ptrdiff_t>(length)) - row));
    const cohort::rows table{range<const unsigned*>{data_.data(), best.size() * length}, length};
    jobs.push_back(
        {"arg_max of rows", [=, this](const whole_gpu& gpu) { cohort::arg_max(gpu, table, first()); }, {best}});
  }
}

void workload::add_sorts() {
  const into keys_out{first()};
  jobs.push_back({"argsort",
                  [=, this](const whole_gpu& gpu) { cohort::argsort(gpu, data(), second(), keys_out); },
                  {gathered(values_, order_), order_}});
  numbers within = positions_by(size_, [this](unsigned at) { return std::pair{segments_[at], values_[at]}; });
  const numbers sorted = gathered(values_, within);
  for (unsigned& at : within) at -= bounds_[segments_[at]];
  jobs.push_back({"argsort segments",
                  [=, this](const whole_gpu& gpu) {
                    cohort::argsort(gpu, cohort::segments{data(), offsets()}, second(), keys_out);
                  },
                  {sorted, within}});
}

void workload::add_searches() {
  numbers merged;
  std::ranges::merge(segments_, bounds_, std::back_inserter(merged));
  jobs.push_back({"merge", [this](const whole_gpu& gpu) { cohort::merge(gpu, keys(), offsets(), first()); }, {merged}});
  numbers next = segments_;
  for (unsigned& segment : next) ++segment;
  jobs.push_back({"bounds",
                  [this](const whole_gpu& gpu) {
                    cohort::lower_bound(gpu, keys(), range{cohort::positions, bounds_.size()}, first(),
                                        cohort::sorted_needles);
                    cohort::upper_bound(gpu, offsets(), range{cohort::positions, size_}, second());
                  },
                  {bounds_, next}});
  jobs.push_back(
      {"for_each", [this](const whole_gpu& gpu) { cohort::for_each(gpu, data(), store_at{first()}); }, {values_}});
}

void workload::add_selections() {
  for (const std::size_t k : {10, 1000, 3000}) {
    const numbers least(order_.begin(), order_.begin() + static_cast<std::ptrdiff_t>(std::min(k, size_)));
    jobs.push_back({"top_k " + std::to_string(k),
                    [=, this](const whole_gpu& gpu) {
                      static_cast<void>(cohort::top_k(gpu, data(), k, first(), second(), cohort::smallest));
                    },
                    {gathered(values_, least), least}});
  }
  numbers least(bounds_.size() - 1, ~0U);
  for (std::size_t at = 0; at < size_; ++at) least[segments_[at]] = std::min(least[segments_[at]], values_[at]);
  jobs.push_back({"top_k of segments",
                  [this](const whole_gpu& gpu) {
                    cohort::top_k(gpu, cohort::segments{data(), offsets()}, 1, first(), second(), cohort::smallest);
                  },
                  {least}});
  jobs.push_back({"nth",
                  [this](const whole_gpu& gpu) { cohort::nth(gpu, data(), size_ / 3, into{first()}); },
                  {{values_[order_[size_ / 3]]}}});
  const auto target = std::accumulate(values_.begin(), values_.end(), std::uint64_t{0}) / 2;
  const auto crossing = [&](const numbers& order) {
    std::uint64_t sum = 0;
    return *std::ranges::find_if(order, [&](unsigned at) { return (sum += values_[at]) > target; });
  };
  jobs.push_back(
      {"weighted nth",
       [=, this](const whole_gpu& gpu) { cohort::nth(gpu, data(), target, cohort::weights{data()}, into{first()}); },
       {{values_[crossing(order_)]}}});
  jobs.push_back({"find_sum",
                  [=, this](const whole_gpu& gpu) { cohort::find_sum(gpu, data(), target, into{result()}); },
                  {.result = {crossing(counting(size_))}}});
}

}  // namespace process
