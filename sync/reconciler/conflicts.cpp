#include "sync/reconciler/conflicts.h"

#include <fmt/format.h>

#include "federation/api/schema/names.h"
#include "sync/kinds/dropped_fields.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

}  // namespace

ReconcileResult UseMembersNamespace(CopyClient& copy_client) {
  const ReconcileContext& context = copy_client.context;
  const api::Json config = context.renderer.ConfigOf(copy_client.assignment, context.cluster);
  const std::vector<std::string> unapplied = UnappliedMetadata(config, copy_client.Live());
  copy_client.copy.settled_digest =
      unapplied.empty() ? context.renderer.DigestOf(copy_client.assignment, context.cluster) : 0;
  if (unapplied.empty()) {
    api::Json bare;
    api::Ensure(bare, {"metadata", "labels", api::kNameLabel}) = copy_client.desired.key.name;
    // With nothing declared, no change to it could matter.
    return {.name_is_taken = !UnappliedMetadata(config, bare).empty()};
  }
  const std::string reason = fmt::format(
      "the member's own Namespace is used, and lacks the declared {}; set that there, or take the Namespace "
      "over with {}=true",
      FirstFew(unapplied), api::kAdopt);
  return {.requeue = RequeueWithBackoff(),
          .problem = SyncStatus{CopyState::kConflict, reason},
          .name_is_taken = true};
}

ReconcileResult ReportConflict(CopyClient& copy_client) {
  const std::string_view owner = OwnerOf(copy_client.Live());
  std::string reason =
      fmt::format("the member has its own object of this name; to take it over, set {}=true", api::kAdopt);
  if (!owner.empty() && owner != copy_client.context.federation.uid) {
    reason =
        fmt::format("another federation ({}) owns the object of this name; to take it over, set {}=overwrite",
                    owner, api::kAdopt);
  } else if (copy_client.desired.GetPolicies().Adoption() != Adopt::kNo) {
    reason =
        fmt::format("the member's own Secret of this name holds other data; to replace it, set {}=overwrite",
                    api::kAdopt);
  }
  return {.requeue = RequeueWithBackoff(),
          .problem = SyncStatus{CopyState::kConflict, reason},
          .name_is_taken = true};
}

ReconcileResult ReportStray(CopyClient& copy_client) {
  const DesiredObject& desired = copy_client.desired;
  std::string reason = fmt::format(
      "the copy has our marks, but the hub has no record of its object; delete it in the member, or apply it "
      "with {}=true",
      api::kAdopt);
  if (desired.object && desired.object->uid == copy_client.copy.observed->mark->source_uid) {
    reason =
        IntentFor(desired, copy_client.context.cluster) == Intent::kWithdrawn
            ? fmt::format(
                  "the restored labels and selectors exclude this cluster, but may have been changed after "
                  "the backup; correct them to keep the copy, or set {} on the Cluster to delete it",
                  api::kConfirmRemovals)
            : fmt::format(
                  "the copy is newer than the hub's object; edit the object, or set {}=true, to confirm the "
                  "hub's",
                  api::kAdopt);
  }
  // Without its label it is not watched.
  const bool watched = copy_client.Live().is_null() || !OwnerOf(copy_client.Live()).empty();
  return {.requeue = watched ? Requeue(NoRequeue()) : RequeueWithBackoff(),
          .problem = SyncStatus{CopyState::kStray, reason},
          .name_is_taken = !watched};
}

}  // namespace kubefed::sync
