// Every verb of whole_gpu, as jobs that a test can run in any setting and then check against the standard library.
#pragma once

#include <cohort/gpu/whole_gpu.cuh>
#include <functional>
#include <string>
#include <vector>

#include "support/buffer.hpp"
#include "support/sizes.hpp"

namespace process {

using numbers = std::vector<unsigned>;

// A length that gives each job several blocks.
const std::size_t long_enough = test::size_for(9000, 30'003, 300'003);

struct is_odd {
  __host__ __device__ bool operator()(unsigned x) const { return x % 2 == 1; }
};

struct remainder_of {
  unsigned divisor;

  __device__ unsigned operator()(unsigned x) const { return x % divisor; }
};

struct note_segment {
  unsigned* out;

  __device__ void operator()(std::uint64_t segment, std::uint64_t /*rank*/, std::uint64_t at) const {
    out[at] = static_cast<unsigned>(segment);
  }
};

struct store_at {
  unsigned* out;

  __device__ void operator()(unsigned x, std::uint64_t at) const { out[at] = x; }
};

// What a job must leave at the start of its two outputs, and as its one result.
struct outcome {
  numbers first{};
  numbers second{};
  std::vector<std::uint64_t> result{};
};

// `run` never waits and changes no input, so it can be captured and repeated.
struct job {
  std::string name;
  std::function<void(const cohort::whole_gpu&)> run;
  outcome expected;
};

// Random data of one length, which is at least 1, and the jobs on it. They share their outputs.
class workload {
 public:
  explicit workload(std::size_t length);
  workload(const workload&) = delete;

  // Waits for the stream, compares the outputs, and spoils them for the next job.
  [[nodiscard]] bool is_right(const job& done, cudaStream_t stream = nullptr) const;

  [[nodiscard]] const job& named(const std::string& name) const;

  [[nodiscard]] cohort::range<const unsigned*> data() const { return {data_.data(), size_}; }
  [[nodiscard]] cohort::range<const unsigned*> offsets() const { return {offsets_.data(), offsets_.size()}; }
  [[nodiscard]] cohort::range<const unsigned*> keys() const { return {keys_.data(), size_}; }
  [[nodiscard]] cohort::range<const unsigned*> map() const { return {map_.data(), size_}; }
  [[nodiscard]] unsigned* first() const { return first_.data(); }
  [[nodiscard]] unsigned* second() const { return second_.data(); }
  [[nodiscard]] std::uint64_t* result() const { return result_.data(); }

  std::vector<job> jobs;

 private:
  void add_folds();
  void add_scans();
  void add_movers();
  void add_ragged();
  void add_sorts();
  void add_searches();
  void add_selections();

  std::size_t size_;
  numbers values_;
  numbers bounds_;    // of segments, none of them empty
  numbers segments_;  // that of each value
  numbers order_;     // the positions of the values, from the least on
  test::buffer<unsigned> data_;
  test::buffer<unsigned> offsets_;
  test::buffer<unsigned> keys_;
  test::buffer<unsigned> map_;
  test::buffer<unsigned> first_;
  test::buffer<unsigned> second_;
  test::buffer<std::uint64_t> result_;
};

}  // namespace process
