// load, which reads a range into a group's items.
#pragma once

#include <cohort/move/tile.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct load_verb : verb_base {
  COHORT_USAGE("load(group, range, items, options...)")

  template <group Group, any_data Range, any_data Items, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& from, Items&& data, const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_range<Items>(team, from, options...);
    kernel_checks(team).reads(from, "the range");
    const auto found =
        detail::read_items<item_count<Items>>(detail::start_of(detail::as_seen(from, options...)), where);
    using element = element_t<decltype(found)>;
    if constexpr (number<element> && number<element_t<Items>>) {
      // Every item is converted, wanted or not. With no branch around the conversions, the compiler can move them past
      // a later load, which then need not wait for this one.
      const auto converted = detail::convert_each<element_t<Items>>(found);
      const auto blank = detail::convert<element_t<Items>>(detail::blank<element>());
      constexpr unsigned run = decltype(where)::run;
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Items>; ++k)
        set_if(k % run < where.held_from(k / run * run), data, k, converted[k], blank);
    } else {
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Items>; ++k) {
        if (where.holds(k)) detail::set_item(data, k, detail::convert<element_t<Items>>(found[k]));
      }
    }
  }

 private:
  // Sets item k to `value` if `is_wanted`. If it is not wanted, `value` must equal `blank`. For 32-bit numbers this
  // uses XOR, which compiles to nothing if the item is known to equal `blank` too, as a zeroed item does. The XOR reads
  // items that may be uninitialised, of which a host compiler would warn, so the simulator does not use it.
  template <class Items, class T>
  COHORT_DEVICE static void set_if(bool is_wanted, Items& data, unsigned k, const T& value,
                                   [[maybe_unused]] const T& blank) {
#ifndef COHORT_SIMULATOR
    if constexpr (cuda::std::is_arithmetic_v<T> && sizeof(T) == sizeof(unsigned)) {
      const auto bits = [](T number) { return detail::from_bytes<unsigned>(number); };
      const unsigned change = bits(detail::copy_of(detail::item(data, k))) ^ bits(blank);
      detail::set_item(data, k, detail::from_bytes<T>(bits(value) ^ (is_wanted ? 0 : change)));
    } else
#endif
    {
      if (is_wanted) detail::set_item(data, k, value);
    }
  }
};

}  // namespace detail

// load(g, range, items[, striped]): item k gets the element at its position, converted. A short range leaves the other
// items alone. Runs of items move in accesses of up to 16 bytes when the range is aligned for that. Nothing is synced.
COHORT_CONSTANT detail::load_verb load{};

}  // namespace cohort::inline COHORT_ABI
