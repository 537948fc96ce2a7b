// The sorts from the host. This file checks their arguments, turns them into a table and an order, and chooses between
// the sample sort and, for narrow keys, the radix sort.
#pragma once

#include <cohort/sort/argsort.cuh>
#include <cohort/sort/host/sample_sort.cuh>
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
  static constexpr int most_key_bytes = 64;
  static constexpr int most_radix_bits = 16;  // wider keys take the sample sort

  template <class Keys, class... Args>
    requires requires(const host_checks& checks, const flat_t<Keys>& all, const Args&... args) {
      Verb::check(checks, all, 0, args...);
    }
  static auto check(const host_checks& checks, const Keys& keys, const Args&... args) {
    const auto& all = detail::flat(keys);
    using key = element_t<seen_t<decltype(all), Args...>>;
    static_assert(sizeof(key) <= most_key_bytes,
                  "cohort: whole_gpu sorts keys of up to 64 bytes; sort their positions with by{less}");
    Verb::check(checks, all, detail::longest_in(keys), args...);
    detail::check_table_length(checks, all.count);
    if constexpr (ragged_data<Keys>) detail::check_form(checks, keys);
    if constexpr (given<kinds::bit_range, Args...>)
      COHORT_RULE(checks, detail::fits_key<key>(detail::pick<kinds::bit_range>(args...)), COHORT_BITS_RULE);
    check_column(checks, keys, detail::key_column(all, args...));
    (check_column(checks, keys, column_of<Keys>(args)), ...);
  }

  template <class Keys, class... Args>
  static void run(call_context& context, const Keys& keys, const Args&... args) {
    const auto& all = detail::flat(keys);
    if (all.count == 0) return;
    const auto seen = detail::start_as_seen(all, args...);
    using key = iterated_t<remove_cvref_t<decltype(seen)>>;
    const auto sorted = detail::start_of(detail::sorted_keys_in(all, args...));
    using key_fields =
        key_columns<key, splits_into_fields<remove_cvref_t<decltype(seen)>, remove_cvref_t<decltype(sorted)>>
                             ? field_count<key>
                             : 1>;
    const auto order = detail::key_order_for<key_fields>(args...);
    using order_type = remove_cvref_t<decltype(order)>;

    // The output serves as one of the two copies.
    const auto table = [&](bool needs_copy, bool needs_spare) {
      const table_builder builder{context, all.count, needs_copy, needs_spare, true};
      return detail::join_tables(builder.columns(seen, sorted), builder(detail::elements_column(all, args...)),
                                 builder(column_of<Keys>(args))...);
    };
    sample_sort<order_type, conditional_t<ragged_data<Keys>, segment_marks, absent>> by_splitters(
        context, order, all.count, detail::longest_in(keys), segments_in(keys));
    if constexpr (order_type::may_be_narrow && !ragged_data<Keys>) {
      if (order.width() <= most_radix_bits && by_splitters.needs_copies()) {
        radix_sort<key_fields, order_type, false> by_digits(context, detail::row_count_of(keys), order.width());
        const auto columns = table(by_digits.passes > 1, true);
        by_digits.partition(columns, order);
        return by_digits.gather(columns, place::user, side_by_side{});
      }
    }
    by_splitters(table(by_splitters.needs_copies(), by_splitters.needs_copies()), keys);
  }

 private:
  template <class Keys>
  static uint64_t segments_in([[maybe_unused]] const Keys& keys) {
    if constexpr (ragged_data<Keys>) {
      return detail::segments_in(keys);
    } else {
      return 1;
    }
  }

  // An argument as a column. The indices of argsort are a column whose source is the rows' positions.
  template <class Keys, class Arg>
  static auto column_of(const Arg& arg) {
    if constexpr (gives_positions && !option<Arg>) {
      return column{conditional_t<ragged_data<Keys>, segment_positions, position_iterator>{}, arg};
    } else {
      return detail::column_or_option(arg);
    }
  }

  template <class Keys, class Column>
  static auto check_column([[maybe_unused]] const host_checks& checks, [[maybe_unused]] const Keys& keys,
                           [[maybe_unused]] const Column& c) {
    if constexpr (is_column<Column> && ragged_data<Keys>) {
      COHORT_RULE(checks, !detail::meets_offsets(keys, c.to, keys.data.count),
                  "the output of a sort must lie apart from its offsets");
    }
  }
};

}  // namespace cohort::detail
