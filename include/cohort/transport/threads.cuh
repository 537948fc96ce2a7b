// Shuffles and broadcasts for teams of any size: reading the value of another member, in the same warp or not.
#pragma once

#include <cohort/transport/blocks.cuh>

namespace cohort::detail {

inline constexpr int most_words_per_fragment = 2;

// Values pass through shared memory one or two words at a time, which bounds the scratch whatever their size.
template <class T>
using shuffled_fragment = cuda::std::array<unsigned, sizeof(T) <= sizeof(unsigned) ? 1 : most_words_per_fragment>;

template <class Team, class T>
using read_thread_layout = conditional_t<Team::within_warp, no_scratch, per_thread<shuffled_fragment<T>>>;

// The value of the member with thread rank `source`, which may differ between members. It is not for grids.
template <class Team, class T, class Memory>
COHORT_DEVICE T read_thread(const Team& team, const T& value, unsigned source, [[maybe_unused]] Memory memory) {
  if constexpr (Team::within_warp) {
    return detail::read_lane(team, value, source);
  } else {
    using fragment = shuffled_fragment<T>;
    constexpr size_t rounds = ceil_div(sizeof(T), sizeof(fragment));
    auto fragments = detail::from_bytes<cuda::std::array<fragment, rounds>>(value);
    const auto local = detail::local_part(team);
    const auto posted = read_thread_layout<Team, T>::in(local, memory);
    const unsigned char* wanted = posted.address(Team::within_block ? source : source % local.size());
    if constexpr (!Team::within_block) wanted = detail::in_block_of(team, wanted, source / local.size());
    COHORT_UNROLL
    for (size_t round = 0; round < rounds; ++round) {
      posted.set(local.thread_rank(), fragments[round]);
      team.sync_aligned();
      fragments[round] = detail::read_cell<fragment>(wanted);
      team.sync_aligned();
    }
    return detail::from_bytes<T>(fragments);
  }
}

template <class Team, class T>
struct broadcast_scratch {
  using type = conditional_t<Team::kind == reach::warps, per_warp<T>, read_thread_layout<Team, T>>;
};

template <class Team, class T>
using broadcast_layout = typename broadcast_scratch<Team, T>::type;

template <class Team, class T>
  requires(Team::cluster_blocks || Team::grid_blocks)
struct broadcast_scratch<Team, T> {
  using type = across_blocks_layout<Team, T, T, broadcast_layout<block_team<Team>, T>>;
};

// A broadcast: the value of the member with thread rank `source`, which must be the same in all members.
template <class Team, class T, class Memory>
COHORT_DEVICE T read_one_thread(const Team& team, const T& value, typename Team::index_type source,
                                const Memory& memory) {
  using layout = broadcast_layout<Team, T>;
  if constexpr (Team::kind == reach::warps) {
    const auto posted = layout::in(team, memory);
    if (team.thread_rank() == source) posted.set(source / warp_size, value);
    team.sync_aligned();
    const T result = posted.get(source / warp_size);
    team.sync_aligned();
    return result;
  } else if constexpr (Team::within_block) {
    return detail::read_thread(team, value, source, memory);
  } else {
    const block_team<Team> block{};
    mailboxes<T, Team> boxes(team, memory);
    const Memory rest = layout::memory_in(block, memory);
    const auto thread = static_cast<unsigned>(source);
    return detail::exchange_across_blocks<T>(
        boxes, detail::read_one_thread(block, value, thread % block.size(), rest), rest, mail_read::some,
        [&] { return boxes.template read<1>(1, [&](unsigned /*i*/) { return thread / block.size(); })[0]; });
  }
}

}  // namespace cohort::detail
