// The sorts from the host: from their arguments to a table and an order.
#pragma once

#include <cohort/sort/host/padding.cuh>
#include <cohort/sort/host/passes.cuh>
#include <cohort/sort/sort.cuh>
#include <cohort/sort/sort_by_key.cuh>

namespace cohort::detail {

// The most elements that a segment can have, as far as the host knows.
template <class Data>
uint64_t longest_in(const Data& data) {
  if constexpr (requires { data.length; }) {
    return min_of(data.length, data.data.count);
  } else {
    return detail::flat(data).count;
  }
}

template <cuda::std::derived_from<sorting_verb> Verb>
struct on_host<Verb> : host_verb {
  static constexpr bool gives_positions = is_same_v<Verb, argsort_verb>;
  static constexpr const char* name = gives_positions              ? "cohort::argsort"
                                      : is_same_v<Verb, sort_verb> ? "cohort::sort"
                                                                   : "cohort::sort_by_key";
  static constexpr bool takes_into = true;

  template <class Keys, class... Args>
    requires requires(const host_checks& checks, const flat_t<Keys>& all, const Args&... args) {
      Verb::check(checks, all, 0, args...);
    }
  static auto check(const host_checks& checks, const Keys& keys, const Args&... args) {
    const auto& all = detail::flat(keys);
    static_assert(!has_count_at<Keys>, COHORT_NO_COUNT_AT_RULE);
    static_assert(!has_ends<Keys>, COHORT_NO_GAPS_RULE);
    static_assert(sizeof(element_t<decltype(all)>) <= 64,
                  "cohort: whole_gpu sorts keys of up to 64 bytes; sort their positions with by{less}");
    static_assert(cuda::std::is_pointer_v<decltype(all.first)>,
                  "cohort: whole_gpu sorts keys that lie in an array; copy them into one first");
    Verb::check(checks, all, detail::longest_in(keys), args...);
    if constexpr (ragged_data<Keys>) detail::check_form(checks, keys);
    if constexpr (given<kinds::bit_range, Args...>)
      COHORT_RULE(checks, detail::fits_key<element_t<decltype(all)>>(detail::pick<kinds::bit_range>(args...)),
                  COHORT_BITS_RULE);
    check_column(checks, keys, detail::key_column(all, args...));
    (check_column(checks, keys, column_of(args)), ...);
  }

  template <class Keys, class... Args>
  static void run(call_context& context, const Keys& keys, const Args&... args) {
    const auto& all = detail::flat(keys);
    if (all.count == 0) return;
    using key = element_t<decltype(all)>;
    using ordering = order_in<key, Args...>;
    using comparison =
        conditional_t<is_same_v<typename ordering::comparison, absent>, no_option, typename ordering::comparison>;
    using order_type = key_order<key, comparison, picked_t<kinds::bit_range, Args..., no_option>>;
    const order_type order{detail::pick<kinds::comparison>(ordering::comparison_in(args...), no_option{}),
                           detail::pick<kinds::bit_range>(args..., no_option{}), ordering::descends(args...)};

    // Keys that go nowhere are sorted into the workspace. Padded rows are copied there in any case.
    auto table =
        detail::as_raw_table(keys_to_sort(context, keys, detail::key_column(all, args...)), column_of(args)...);
    constexpr size_t columns = cuda::std::tuple_size_v<decltype(table)>;
    if constexpr (gives_positions && columns == 2) table[1].counts_in_segment = true;

    if constexpr (has_padding<Keys>) {
      detail::sort_padded(context, table, order, {detail::longest_in(keys), detail::segments_in(keys)}, keys.stride);
    } else if constexpr (ragged_data<Keys>) {
      segmented_sort<order_type, columns>::run(context, table, order, all.count, detail::longest_in(keys),
                                               detail::offsets_of(keys));
    } else {
      detail::sort_table(context, table, order, all.count);
    }
  }

 private:
  template <class Arg>
  static auto column_of(const Arg& arg) {
    if constexpr (gives_positions && !option<Arg>) {
      return column{position_iterator{}, arg};
    } else {
      return detail::column_or_option(arg);
    }
  }

  template <class Keys, class From, class To>
  static auto keys_to_sort([[maybe_unused]] call_context& context, const Keys& /*keys*/, const column<From, To>& c) {
    if constexpr (discarded<To>) {
      return column{c.from, has_padding<Keys>
                                ? nullptr
                                : context.take<cuda::std::remove_const_t<cuda::std::remove_pointer_t<start_t<From>>>>(
                                      c.from.count)};
    } else {
      return c;
    }
  }

  template <class Keys, class Column>
  static auto check_column([[maybe_unused]] const host_checks& checks, [[maybe_unused]] const Keys& keys,
                           [[maybe_unused]] const Column& c) {
    if constexpr (is_kept_column<Column>) {
      static_assert(moves_as_bytes<decltype(c.from), decltype(c.to)>,
                    "cohort: whole_gpu sorts arrays in memory, each into one of its own type that can be written; pass "
                    "pointers, spans or a vector's iterators, and for const data into{keys_out} or column{from, to}");
      if constexpr (ragged_data<Keys>) {
        COHORT_RULE(checks, !detail::meets_offsets(keys, c.to, keys.data.count),
                    "the output of a sort must lie apart from its offsets");
      }
    }
  }
};

}  // namespace cohort::detail
