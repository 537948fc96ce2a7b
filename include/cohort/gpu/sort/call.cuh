// From the arguments of a sort on the whole GPU to its table and its order.
#pragma once

#include <cohort/gpu/composed.cuh>
#include <cohort/gpu/ragged.cuh>
#include <cohort/gpu/sort/padding.cuh>
#include <cohort/gpu/sort/passes.cuh>
#include <cohort/sort/sort.cuh>
#include <cohort/sort/sort_by_key.cuh>

namespace cohort::detail {

template <cuda::std::derived_from<sorting_verb> Verb, class Keys, class... Args>
class composed_call<Verb, Keys, Args...> {
  using key = element_t<flat_t<Keys>>;
  static constexpr bool gives_positions = is_same_v<Verb, argsort_verb>;
  static constexpr size_t columns = 1 + times_given<kinds::operand, Args...>;
  using comparison = picked_t<kinds::comparison, Args..., conditional_t<radix_key<key>, no_option, by<wide_less>>>;
  using order = key_order<key, comparison, picked_t<kinds::bit_range, Args..., no_option>>;

  static_assert(!gives_positions || columns == 2, "cohort: the call is argsort(group, keys, indices, options...)");
  static_assert(sizeof(key) <= 64,
                "cohort: whole_gpu sorts keys of up to 64 bytes; sort their positions with by{less}");

 public:
  composed_call(const device& target, const Keys& keys, const Args&... args)
      : device_(target),
        keys_(keys),
        rows_(detail::flat(keys).count),
        order_{detail::pick<kinds::comparison>(args..., conditional_t<radix_key<key>, no_option, by<wide_less>>{}),
               detail::pick<kinds::bit_range>(args..., no_option{}),
               detail::pick<kinds::direction>(args..., descending_if{false}).flag} {
    detail::check_sort_options<key,
                               (is_same_v<Verb, sort_verb> ? kinds::none : kinds::operand) |
                                   (gives_positions ? kinds::keep_keys : kinds::none) | kinds::into,
                               Args...>();
    if constexpr (given<kinds::keep_keys, Args...>) {
      add(column{detail::flat(keys), static_cast<key*>(nullptr)});
    } else {
      add(column{detail::flat(keys),
                 detail::pick<kinds::into>(args..., into{detail::start_of(detail::flat(keys))}).address});
    }
    (add_operand(args), ...);
  }

  [[nodiscard]] size_t workspace_bytes() const {
    carver sizes;
    static_cast<void>(plan_in(sizes));
    return rows_ == 0 ? 0 : sizes.bytes_needed();
  }

  void check([[maybe_unused]] const Args&... args) const {
    if (rows_ == 0) return;
    (detail::check_option(device_, args), ...);
    if constexpr (ragged_data<Keys>) detail::check_form(device_, keys_);
    detail::refuse_unless(is_long_enough_, "an array of values is shorter than the keys");
    detail::refuse_unless(can_index_, "the indices of argsort are too narrow for the positions; use a wider integer");
    if constexpr (given<kinds::bit_range, Args...>) {
      detail::refuse_unless(detail::fits_key<key>(detail::pick<kinds::bit_range>(args...)),
                            "bits{first, last} needs 0 <= first <= last <= the width of the key");
    }
    for (size_t c = 0; c < columns; ++c) {
      const raw_column& own = table_[c];
      const size_t bytes = rows_ * own.size;
      if (!gives_positions || c == 0) detail::require_reachable(device_, own.from, bytes, "an array to sort");
      if (c == 0 && given<kinds::keep_keys, Args...>) continue;
      detail::require_reachable(device_, own.to, bytes, "the output");
      const byte_extent written = detail::extent_of(own.to, bytes);
      if constexpr (ragged_data<Keys>)
        detail::refuse_unless(!detail::meets_offsets(keys_, own.to, bytes),
                              "the output of a sort must lie apart from its offsets");
      for (const raw_column& other : table_) {
        const auto meets = [&](const unsigned char* first) {
          return first != nullptr && written.meets(detail::extent_of(first, rows_ * other.size));
        };
        detail::refuse_unless(
            &other == &own ? own.from == own.to || !meets(own.from) : !meets(other.from) && !meets(other.to),
            "the arrays of a sort overlap; an output may be exactly its own source, or else must lie apart");
      }
    }
  }

  template <class Gpu>
  void run(Gpu& gpu, unsigned char* memory, const Args&... /*args*/) const {
    if (rows_ == 0) return;
    carver arrays{memory};
    if constexpr (!ragged_data<Keys> || has_padding<Keys>) {
      plan_in(arrays).run(gpu);
    } else if constexpr (requires { keys_.offsets; }) {
      plan_in(arrays).run(gpu, detail::list_offsets(keys_.offsets, rows_));
    } else {
      plan_in(arrays).run(gpu, even_offsets{keys_.length, detail::segments_in(keys_)});
    }
  }

 private:
  // Keys that are kept are sorted into the workspace.
  auto plan_in(carver& memory) const {
    raw_table<columns> table = table_;
    if (given<kinds::keep_keys, Args...> && !has_padding<Keys>)
      table[0].to = memory.take<unsigned char>(rows_ * sizeof(key));
    if constexpr (has_padding<Keys>) {
      const even_offsets each{longest(), detail::segments_in(keys_)};
      return padded_sort<order, columns>(device_, table, order_, each, keys_.stride, memory);
    } else if constexpr (ragged_data<Keys>) {
      return segmented_sort<order, columns>(device_, table, order_, rows_, longest(), memory);
    } else {
      return whole_sort<order, columns>(device_, table, order_, rows_, memory);
    }
  }

  [[nodiscard]] uint64_t longest() const {
    if constexpr (requires { keys_.length; }) {
      return min_of(keys_.length, rows_);
    } else {
      return rows_;
    }
  }

  template <class Arg>
  void add_operand([[maybe_unused]] const Arg& arg) {
    if constexpr (option<Arg>) {
      return;
    } else if constexpr (gives_positions) {
      using index = cuda::std::remove_pointer_t<start_t<const Arg>>;
      static_assert(sizeof(index) <= sizeof(uint64_t), "cohort: argsort needs one integer index for each key");
      can_index_ = argsort_verb::can_index<index>(longest());
      add(column{static_cast<const index*>(nullptr), arg});
    } else {
      add(detail::as_column(arg));
    }
  }

  template <class Column>
  void add(const Column& c) {
    auto from = detail::start_of(c.from);
    auto to = detail::start_of(c.to);
    using T = cuda::std::remove_pointer_t<decltype(to)>;
    static_assert(is_writable_pointer<decltype(to)> && one_of<decltype(from), T*, const T*>,
                  "cohort: whole_gpu sorts arrays in memory, each into one of its own type that can be written; pass "
                  "pointers or spans, and for const data into{keys_out} or column{from, to}");
    detail::require_plain_bytes<copyable_t<T>>();
    is_long_enough_ = is_long_enough_ && detail::has_room(c.from, rows_) && detail::has_room(c.to, rows_);
    table_[filled_++] = detail::as_raw_column<T>(from, to);
  }

  const device& device_;
  Keys keys_;
  uint64_t rows_;
  order order_;
  raw_table<columns> table_{};
  size_t filled_ = 0;
  bool is_long_enough_ = true;
  bool can_index_ = true;
};

}  // namespace cohort::detail
