// The columns of a table that is partitioned or sorted from the host. Each column is read from a source, passes through
// up to two temporary copies, and is written to a sink. Elements are moved as raw bytes, so types of the same size and
// alignment share their kernels.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/move/columns.cuh>

namespace cohort::detail {

template <size_t Size, size_t Alignment>
struct COHORT_MAY_ALIAS raw_element {
  alignas(Alignment) unsigned_of<min_of(Alignment, 4)> words[Size / min_of(Alignment, 4)];
};

template <class T>
using raw_t = raw_element<sizeof(T), min_of(alignof(T), arch::vector_bytes)>;

// A source or sink that is not a plain array of `T`s, and so is accessed through its iterator. A plain array is held as
// a pointer to raw elements instead.
template <class T, class Iterator>
struct converted {
  Iterator first;
};

// A source that gives each row's position in its segment.
struct segment_positions : position_iterator {};

template <class Raw>
COHORT_DEVICE Raw read_source(const Raw* source, uint64_t row, uint64_t /*in_segment*/) {
  return source[row];
}

template <class T, class Iterator>
COHORT_DEVICE raw_t<T> read_source(const converted<T, Iterator>& source, uint64_t row, uint64_t in_segment) {
  const uint64_t at = is_same_v<Iterator, segment_positions> ? in_segment : row;
  return detail::from_bytes<raw_t<T>>(detail::convert<T>(detail::read_element(source.first, at)));
}

template <class T, class Iterator>
COHORT_DEVICE void write_sink(const converted<T, Iterator>& sink, uint64_t row, const raw_t<T>& element) {
  detail::write_element(sink.first, row, detail::from_bytes<T>(element));
}

// Which of a column's arrays is meant. `user` is the source for a read, and the sink for a write. The partition passes
// alternate between the two copies, such that the last pass writes `spare`.
enum class place : unsigned char { user, copy, spare };

COHORT_CONSTEXPR place written_by_pass(unsigned passes_left) {
  return passes_left % 2 == 1 ? place::spare : place::copy;
}

COHORT_CONSTEXPR place other_than(place copy) { return copy == place::copy ? place::spare : place::copy; }

// The arrays of one column. A sink or copy that is null is not written.
template <class Raw, class Source, class Sink>
struct table_column {
  using raw = Raw;

  Source source;
  Sink sink;
  Raw* copy;
  Raw* spare;

  static constexpr bool has_array_as_sink = cuda::std::is_pointer_v<Sink>;

  COHORT_DEVICE Raw* copy_at(place where) const { return where == place::copy ? copy : spare; }

  // The array that a write to `where` goes to, or null for a sink that is not a plain array.
  COHORT_DEVICE Raw* array_at(place where) const {
    if (where != place::user) return copy_at(where);
    if constexpr (cuda::std::is_pointer_v<Sink>) {
      return sink;
    } else {
      return nullptr;
    }
  }

  COHORT_DEVICE Raw read(place where, uint64_t row) const {
    return where == place::user ? detail::read_source(source, row, 0) : copy_at(where)[row];
  }

  COHORT_DEVICE void write(place where, uint64_t row, const Raw& element) const {
    if (Raw* array = array_at(where)) {
      array[row] = element;
    } else if constexpr (!cuda::std::is_pointer_v<Sink>) {
      if (where == place::user) detail::write_sink(sink, row, element);
    }
  }
};

template <class Indices, class... Columns>
struct table;

template <size_t... I, class... Columns>
struct table<index_sequence<I...>, Columns...> : zip_field<I, Columns>... {
  static constexpr size_t column_count = sizeof...(Columns);

  COHORT_CONSTEXPR static size_t size_of([[maybe_unused]] size_t column) {
    return ((I == column ? sizeof(typename Columns::raw) : 0) + ... + 0);
  }

  // Calls `visit(column)` for each column in turn.
  template <class Visit>
  COHORT_DEVICE void for_each([[maybe_unused]] Visit visit) const {
    (visit(detail::field_of<I>(*this)), ...);
  }

  // One thread moves a row from one of the copies.
  COHORT_DEVICE void move_row(place from, uint64_t row, place to, uint64_t target) const {
    for_each([&](const auto& c) { c.write(to, target, c.copy_at(from)[row]); });
  }
};

template <class... Columns>
using table_of = table<cuda::std::index_sequence_for<Columns...>, Columns...>;

// One table that has the columns of all the given ones, in order.
template <class Table>
Table join_tables(const Table& only) {
  return only;
}

template <size_t... I, class... A, size_t... J, class... B, class... Rest>
auto join_tables(const table<index_sequence<I...>, A...>& a, const table<index_sequence<J...>, B...>& b,
                 const Rest&... rest) {
  const table<index_sequence<I..., (sizeof...(I) + J)...>, A..., B...> both{{detail::field_of<I>(a)}...,
                                                                            {detail::field_of<J>(b)}...};
  if constexpr (sizeof...(Rest) == 0) {
    return both;
  } else {
    return detail::join_tables(both, rest...);
  }
}

// The widest element, in bytes, that is staged in shared memory; keys always are. Wider ones cannot be reordered in
// place, so they always get a spare copy.
inline constexpr size_t widest_staged = 8;

// The keys of a table are its first column, or a tuple of its first `Fields`.
template <class Key, size_t Fields>
struct key_columns {
  using key = Key;
  static constexpr size_t count = Fields;
  static constexpr size_t staged_row_bytes = max_of(sizeof(Key), widest_staged);  // at most

  template <class... Raw>
  COHORT_DEVICE static Key join(const Raw&... fields) {
    return join(cuda::std::index_sequence_for<Raw...>{}, fields...);
  }

  template <class Table>
  COHORT_DEVICE static Key read(const Table& rows, place where, uint64_t row) {
    return read(cuda::std::make_index_sequence<Fields>{}, rows, where, row);
  }

 private:
  template <size_t... I, class... Raw>
  COHORT_DEVICE static Key join(index_sequence<I...> /*fields*/, const Raw&... fields) {
    if constexpr (Fields == 1) {
      return detail::from_bytes<Key>(fields...);
    } else {
      return Key(detail::from_bytes<field_t<I, Key>>(fields)...);
    }
  }

  template <size_t... I, class Table>
  COHORT_DEVICE static Key read(index_sequence<I...> /*fields*/, const Table& rows, place where, uint64_t row) {
    return join(detail::field_of<I>(rows).read(where, row)...);
  }
};

// Whether each array of a zip becomes a column of its own. It does unless the destination is one array of tuples.
template <class From, class To>
concept splits_into_fields = is_zip<From> && (is_zip<To> || discarded<To>);

// The length of a table is limited because its runs are numbered in 32 bits.
inline void check_table_length(const host_checks& checks, uint64_t rows) {
  constexpr uint64_t most_rows = uint64_t{1} << 35;
  COHORT_RULE(checks, rows <= most_rows, "whole_gpu sorts and partitions up to 2^35 rows; split the table");
}

// Makes the columns of a table of `rows` rows, and allocates the copies that its passes need.
struct table_builder {
  call_context& context;
  uint64_t rows;
  bool needs_copy;
  bool needs_spare;
  bool sink_may_be_copy;  // whether a sink that is a plain array may also serve as the `copy`

  template <class From, class To>
  auto columns(const From& from, const To& to) const {
    if constexpr (splits_into_fields<From, To>) {
      return fields(from, to, typename From::indices{});
    } else {
      // A source of positions is moved in the integer type of its destination.
      constexpr bool numbers_rows = cuda::std::is_base_of_v<position_iterator, From> && integer<iterated_t<To>>;
      return single<iterated_t<conditional_t<numbers_rows, To, From>>>(from, to);
    }
  }

  // The columns for one argument of a call. Only a `column` whose destination is not `discard` gives any.
  template <class Arg>
  table_of<> operator()(const Arg& /*arg*/) const {
    return {};
  }

  template <class From, class To>
    requires(!discarded<To>)
  auto operator()(const column<From, To>& c) const {
    return columns(detail::start_of(c.from), detail::start_of(c.to));
  }

 private:
  template <class From, class To, size_t... I>
  auto fields(const From& from, const To& to, index_sequence<I...> /*fields*/) const {
    if constexpr (discarded<To>) {
      return detail::join_tables(single<field_t<I, iterated_t<From>>>(detail::field_of<I>(from), to)...);
    } else {
      detail::require_same_fields<iterated_t<To>, iterated_t<From>>();
      return detail::join_tables(
          single<field_t<I, iterated_t<From>>>(detail::field_of<I>(from), detail::field_of<I>(to))...);
    }
  }

  template <class T, class From, class To>
  auto single(const From& from, const To& to) const {
    detail::require_plain_bytes<T>();
    static_assert(!cuda::std::is_pointer_v<To> || is_writable_pointer<To>,
                  "cohort: a sort writes its arrays; for const data, pass into{keys_out} or column{from, to}");

    using raw = raw_t<T>;
    const auto source = [&] {
      if constexpr (one_of<From, T*, const T*>) {
        return reinterpret_cast<const raw*>(from);
      } else {
        return converted<T, From>{from};
      }
    }();
    raw* copy = nullptr;
    const auto sink = [&] {
      if constexpr (is_same_v<To, T*>) {
        return copy = reinterpret_cast<raw*>(to);
      } else if constexpr (discarded<To>) {
        return copy;
      } else {
        return converted<T, To>{to};
      }
    }();
    if (!is_same_v<To, T*> || !sink_may_be_copy) copy = needs_copy ? context.take<raw>(rows) : nullptr;
    raw* spare = needs_spare || sizeof(T) > widest_staged ? context.take<raw>(rows) : nullptr;
    using made = table_column<raw, remove_cvref_t<decltype(source)>, remove_cvref_t<decltype(sink)>>;
    return table_of<made>{{made{source, sink, copy, spare}}};
  }
};

}  // namespace cohort::detail
