#pragma once

#include <set>

#include "sync/member/member_state.h"
#include "sync/reconciler/reconciler.h"

namespace kubefed::sync {

// Runs the Reconciler for one member: queues the copies that need it, starts it while the member may be
// written to, and requeues them by its result.
class ReconcileLoop {
 public:
  explicit ReconcileLoop(MemberState& member);

  // Queues the copy if it needs work, and forgets it if it is neither there nor wanted. Does the same for the
  // copies that were waiting for it.
  void Recheck(const DesiredObjectPtr& desired);
  // MemberState::MayWrite may have changed.
  void Wake() { work_arrived_.Notify(); }
  // Cancels the reconciles under way, and empties the queue.
  void Cancel();

 private:
  void Enqueue(const DesiredObjectPtr& desired);
  void EnqueueWaitingFor(const DesiredObject& awaited);
  void Forget(const DesiredObject& desired);
  base::Task<> Run();
  base::Task<> Reconcile(Copy& copy, std::string served_version);
  void RecordSuccess(const Reconciler& reconciler, const ReconcileResult& result, base::Instant start);
  [[nodiscard]] ReconcileResult HandleRefusal(const Copy& copy, const api::Status& failure);
  void Finish(Copy& copy, const ReconcileResult& result);

  MemberState& member_;
  base::Slots::Slot busy_;
  base::Signal work_arrived_;
  // The id of a Namespace, definition or role, and that of an object whose copy waits for it.
  std::set<std::pair<uint64_t, uint64_t>> waiting_;
  base::TaskGroup reconciles_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
