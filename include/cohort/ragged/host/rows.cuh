// The reduction of `rows` from the host, with an operator that commutes. The ends of the rows are known, so nothing is
// searched. A short row takes a few lanes, and a longer one a warp. If there are only a few long rows, each is cut into
// slices, and each slice takes a block.
#pragma once

#include <cohort/ragged/reduce.cuh>
#include <cohort/reduce/host/tiles.cuh>

namespace cohort::detail {

template <class Verb>
struct short_rows_body : fold_kernel {
  using grid = team_t<this_grid<hierarchy<block_dims<threads>>>>;

  template <class Form, class Output, class... Args>
  COHORT_DEVICE static void run(const Form& form, const Output& out, const Args&... args) {
    detail::check_form(kernel_checks(block{}), form);
    detail::reduce_short_rows(grid{}, detail::as_seen(form.data, args...).first, detail::offsets_of(form), form.stride,
                              Verb::template job_for<Form, Output>(args...), detail::start_of(out));
  }
};

template <class Verb>
struct long_rows_body : fold_kernel {
  static constexpr unsigned warps = threads / warp_size;

  // The most slices that all the rows together are cut into, unless there are more rows than this.
  static constexpr unsigned most_slices = 2 * most_tiles;

  // A row takes one warp if there are `many_rows`, which keep the GPU busy that way, or if it is so short that a block
  // could not fill its loads from it.
  static constexpr unsigned many_rows = 2 * most_slices;
  static constexpr unsigned longest_for_a_warp = 4 * threads;

  // With more rows than these blocks have warps, each warp takes several.
  static constexpr unsigned most_blocks = 1U << 20;

  // Enough blocks for the form's rows, or for any smaller number of them.
  template <class Form>
  static unsigned blocks_for(const Form& form) {
    const uint64_t count = detail::segments_in(form);
    const uint64_t slices =
        form.length <= longest_for_a_warp ? 0 : ceil_div(form.length, shortest_tile<decltype(form.data)>);
    return static_cast<unsigned>(
        max_of(max_of(min_of(ceil_div(count, warps), most_blocks), min_of(count * slices, many_rows)), 1));
  }

  template <class Form, class Output, class... Args>
  COHORT_DEVICE static void run(const tile_states& states, const Form& form, const Output& output,
                                const Args&... args) {
    detail::check_form(kernel_checks(block{}), form);
    const auto job = Verb::template job_for<Form, Output>(args...);
    using T = typename decltype(job)::value;
    const auto first = detail::as_seen(form.data, args...).first;
    const auto out = detail::start_of(output);
    const uint64_t count = detail::segments_in(form);
    const auto row_at = [&](uint64_t row) { return range{detail::advanced(first, row * form.stride), form.length}; };

    if (form.length <= longest_for_a_warp || count >= many_rows) {
      COHORT_NO_UNROLL
      for (uint64_t row = uint64_t{arch::block_index().x} * warps + block{}.thread_rank() / warp_size;
           arch::warp_agrees(row < count); row += uint64_t{arch::grid_shape().x} * warps) {
        const T folded = job.fold(full_warp_team<block>{}, row_at(row), row * form.stride);
        if (block::lane() == 0) job.write(out, row, partial<T>{folded, true}, row * form.stride);
      }
    } else if (count > 0) {
      // Each block folds a slice. The block that has a row's last slice joins the folds of all its slices.
      const tiling cut(form.length, shortest_tile<decltype(form.data)>,
                       max_of(most_slices / static_cast<unsigned>(count), 1));
      const unsigned blocks = static_cast<unsigned>(count) * cut.tiles;
      if (arch::block_index().x >= blocks) return;
      const ticket own = cut.tiles == 1 ? ticket{arch::block_index().x, 0} : detail::draw_ticket(states, blocks);
      const unsigned row = own.number / cut.tiles;
      const unsigned slice = own.number % cut.tiles;
      T folded = job.fold(block{}, cut.tile_of(row_at(row), slice), row * form.stride + slice * cut.length);
      if (cut.tiles > 1) {
        if (block{}.is_root()) states.post(own.stamp, own.number, folded);
        if (slice + 1 < cut.tiles) return;
        detail::overwrite(folded, fold_posted<T>(states, own.stamp, row * cut.tiles, cut.tiles, job.op));
      }
      if (block{}.is_root()) job.write(out, row, partial<T>{folded, true}, row * form.stride);
    }
  }
};

template <class Verb, class Form, class Output, class... Args>
void reduce_rows(call_context& context, const Form& form, const Output& out, const Args&... args) {
  using T = typename Verb::template folded_t<Form, Output, Args...>;
  using short_rows = short_rows_body<Verb>;
  using long_rows = long_rows_body<Verb>;
  if (form.length <= longest_short_row<typename short_rows::grid, start_t<seen_t<flat_t<Form>, Args...>>, T>) {
    // Launch several waves of blocks, in case other work has taken some SMs.
    constexpr unsigned most_blocks_an_sm = 16;
    constexpr unsigned elements_a_thread = 4;
    const unsigned blocks =
        min_of(static_cast<unsigned>(min_of(form.data.count / (elements_a_thread * short_rows::threads), ~0U - 1)) + 1,
               context.target.sms * most_blocks_an_sm);
    context.launch<short_rows>({blocks, short_rows::threads}, form, out, args...);
  } else {
    const unsigned blocks = long_rows::blocks_for(form);
    const bool has_slices =
        form.length > max_of(long_rows::template shortest_tile<flat_t<Form>>, long_rows::longest_for_a_warp);
    context.launch<long_rows>({blocks, long_rows::threads},
                              context.states_for<T>(has_slices ? min_of(blocks, long_rows::most_slices) : 1), form, out,
                              args...);
  }
}

}  // namespace cohort::detail
