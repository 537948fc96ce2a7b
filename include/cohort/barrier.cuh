// barrier_synchronizer, which is apart from group.cuh because <cuda/barrier> is slow to compile.
#pragma once

#include <cohort/group/groups.cuh>
#include <cuda/barrier>

namespace cohort::inline COHORT_ABI {

// For any set of threads: one cuda::barrier for each sibling, from an array or span that no other live group uses.
// Parts of a block take block-scope barriers in shared memory; parts of a cluster or grid take device-scope barriers in
// global memory. The barriers need no `init`.
//
// Every member of the parent makes the group together, which syncs the parent twice. The group cannot be copied: pass
// a reference or a group_view. Once it is destroyed another group may take its barrier at once. For any other use the
// memory is free only after the parent's next sync, as libcu++ may write to it after the last wait has ended.
template <cuda::thread_scope Scope, detail::size_t Count = dynamic_extent>
struct barrier_synchronizer {
  COHORT_CONSTEXPR explicit barrier_synchronizer(cuda::std::span<cuda::barrier<Scope>, Count> given)
      : barriers(given) {}

  cuda::std::span<cuda::barrier<Scope>, Count> barriers;
};

template <cuda::thread_scope Scope, detail::size_t Count>
barrier_synchronizer(cuda::barrier<Scope> (&)[Count]) -> barrier_synchronizer<Scope, Count>;

template <cuda::thread_scope Scope, detail::size_t Count>
barrier_synchronizer(cuda::std::array<cuda::barrier<Scope>, Count>&) -> barrier_synchronizer<Scope, Count>;

namespace detail {
namespace barrier_lookup {

__device__ void init() = delete;  // hides the option cohort::init, which would turn argument-dependent lookup off

template <class Barrier>
COHORT_DEVICE void start(Barrier* barrier, cuda::std::ptrdiff_t threads) {
  init(barrier, threads);
}

}  // namespace barrier_lookup

template <cuda::thread_scope Scope>
struct memory_barrier : unsplit_barrier<memory_barrier<Scope>> {
  using token = typename cuda::barrier<Scope>::arrival_token;

  cuda::barrier<Scope>* barrier;

  COHORT_DEVICE token arrive() const { return barrier->arrive(); }
  COHORT_DEVICE void wait(token&& arrival) const { barrier->wait(static_cast<token&&>(arrival)); }
  COHORT_DEVICE void sync() const { wait(arrive()); }
};

template <cuda::thread_scope Scope, size_t Count>
struct barrier_maker<barrier_synchronizer<Scope, Count>> : plain_maker {
  template <class Facts, class Level, class Members, class Parent>
  COHORT_DEVICE static memory_barrier<Scope> make(const barrier_synchronizer<Scope, Count>& chosen,
                                                  const Members& members, const Parent& parent) {
    static_assert(!is_static(Count) || !is_static(Facts::count) || Facts::count <= Count,
                  "cohort: too few barriers; barrier_synchronizer needs one for each sibling group");
    static_assert(Scope != cuda::thread_scope_thread && (Members::within_block || Scope != cuda::thread_scope_block),
                  "cohort: the barrier's scope must cover the group; a part of a cluster or grid needs "
                  "cuda::barrier<cuda::thread_scope_device> in global memory");
    if (!parent.member()) return {{}, nullptr};
    COHORT_CHECK(members.part.count <= chosen.barriers.size(),
                 "too few barriers; barrier_synchronizer needs one for each sibling group");
    cuda::barrier<Scope>* own = members.member() ? chosen.barriers.data() + members.part.index : nullptr;
    parent.sync();  // an earlier group may still be leaving this barrier
    if (members.member() && members.template rank<thread_level>() == 0) {
      barrier_lookup::start(own, static_cast<cuda::std::ptrdiff_t>(members.template count<thread_level>()));
    }
    parent.sync();
    return {{}, own};
  }

  template <class Team>
  class owner {
   public:
    COHORT_DEVICE explicit owner(const Team& team) : wait_at_(team), root_(team.member() && team.is_root()) {}
    owner(const owner&) = delete;
    owner& operator=(const owner&) = delete;

    // Once all have arrived the root may end the life of the hardware's barrier.
    COHORT_DEVICE ~owner() {
      if (wait_at_.barrier == nullptr) return;
      auto arrival = wait_at_.arrive();
      if (!root_) return;
      wait_at_.wait(static_cast<decltype(arrival)&&>(arrival));
      if constexpr (Scope == cuda::thread_scope_block) arch::invalidate_barrier(wait_at_.barrier);
    }

   private:
    memory_barrier<Scope> wait_at_;
    bool root_;
  };
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
