#include "sync/reconciler/remove_copy.h"

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/client/contents/contents.h"
#include "sync/kinds/kind_rules.h"
#include "sync/reconciler/dependants.h"
#include "sync/reconciler/update_copy.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

ReconcileResult Poll(CopyState state, std::string reason) {
  return {.requeue = RequeueWithBackoff(), .problem = SyncStatus{state, std::move(reason)}};
}

base::Task<ReconcileResult> AwaitContents(CopyClient& copy_client, const DesiredObject& within) {
  const bool stays =
      IntentFor(within, copy_client.context.cluster) == Intent::kWanted && !copy_client.desired.awaits_copies;
  const std::string reason = fmt::format("our copies of {} must go first", within.key.resource);
  if (!stays) co_return Poll(CopyState::kRemoving, reason);
  if (!copy_client.assignment.spec) co_return Poll(CopyState::kKept, reason);
  // It was made again, and a late create has put a wanted copy into the old one, which so must serve on.
  if (copy_client.Live().is_null() || !copy_client.copy.observed || copy_client.IsAssignmentStale())
    co_return Poll(CopyState::kPending, "");
  co_return co_await UpdateCopy(copy_client, Action::kAdopt);
}

// Sets `managed` on finding a copy that the cache does not have yet.
base::Task<client::Contents> SearchContainer(CopyClient& copy_client, DesiredObjectPtr& managed) {
  const ReconcileContext& context = copy_client.context;
  const DesiredObject& desired = copy_client.desired;
  const client::Disposable ours = [&](const api::Key& key, const api::Json& object) {
    const DesiredObjectPtr desired = context.desired_state.Find(key);
    const ObservedCopy observed = Observe(context.federation, key, object);
    if (desired && context.cache.IsManaged(*desired, observed)) {
      managed = desired;
      return true;
    }
    // A member's controller makes these for a Service, with its labels and no owner.
    return key.resource == "endpoints" && !observed.mark && OwnerOf(object) == context.federation.uid;
  };
  if (desired.key.resource == api::kNamespaces)
    return client::SearchNamespace(context.transport, desired.key.name, ours);
  return SearchDefinition(context.transport, desired.key.name, ours);
}

}  // namespace

base::Task<ReconcileResult> RemoveCopy(CopyClient& copy_client, Action action,
                                       std::optional<std::string>& must_stay) {
  const ReconcileContext& context = copy_client.context;
  const DesiredObject& desired = copy_client.desired;
  Copy& copy = copy_client.copy;
  const KindRules& rules = RulesFor(desired.key.resource);
  const ObservedCopy seen = *copy.observed;
  if (action == Action::kWithdraw && rules.holds_data) {
    co_return ReconcileResult{
        .problem = SyncStatus{CopyState::kKept, "a change of placement never deletes a volume or a claim"}};
  }

  if (action != Action::kRelease && rules.contains_others) {
    const Copy* managed = context.cache.FindManagedWithin(desired);
    DesiredObjectPtr within = managed ? managed->desired : nullptr;
    client::Contents contents;
    if (!within) contents = co_await SearchContainer(copy_client, within);
    if (contents.state == client::Contents::State::kOccupied) must_stay = contents.reason;
    if (within) {
      ReconcileResult outcome = co_await AwaitContents(copy_client, *within);
      if (!managed) outcome.stale = within;
      co_return outcome;
    }
    // A release is for good, so a listing that fails is no ground for one.
    if (contents.state == client::Contents::State::kUnknown) {
      co_return ReconcileResult{.requeue = RequeueWithBackoff(),
                                .problem = SyncStatus{CopyState::kRemoving, contents.reason},
                                .was_costly = true};
    }
  }
  if (action == Action::kWithdraw && !must_stay) {
    const std::optional<std::string> claim =
        co_await FindDependantClaim(context.transport, desired.key.ns, seen.uid);
    if (claim) co_return Poll(CopyState::kKept, fmt::format("deleting it would delete the claim {}", *claim));
  }
  // The hub may have changed its mind during those reads.
  if (context.cache.Next(copy) != action) co_return ReconcileResult();

  // Someone else has made or changed it, and may do so again after each removal.
  if (seen.trust == Trust::kSuspect) {
    if (const std::optional<ReconcileResult> pause = copy_client.BackOffFrom("whoever makes it again"))
      co_return *pause;
  }
  if (action == Action::kRelease || must_stay) {
    co_await copy_client.RemoveMarks(seen);
    co_return ReconcileResult();
  }
  co_await copy_client.Delete(seen);
  if (!copy.observed) {
    // The watch was quicker than the reply, which now explains what it showed.
    copy.needs_read = false;
    co_return ReconcileResult();
  }
  if (copy.observed->uid == seen.uid) copy.observed->terminating = true;
  co_return ReconcileResult{.requeue = RequeueWithBackoff()};
}

}  // namespace kubefed::sync
