#include "sync/reconciler/reconciler.h"

#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"
#include "sync/reconciler/conflicts.h"
#include "sync/reconciler/remove_copy.h"
#include "sync/reconciler/update_copy.h"

namespace kubefed::sync {

base::Task<ReconcileResult> Reconciler::Run() {
  Copy& copy = client_.copy;
  const MemberCache& cache = client_.context.cache;
  if (copy.needs_read || copy.needs_audit || NeedsRead(cache.Next(copy))) {
    co_await client_.Read();
    // An edit or a watch event came during the read, and has queued the copy again.
    const std::string_view version = api::StringAt(client_.Live(), {"metadata", "resourceVersion"});
    if (client_.IsAssignmentStale() || version != (copy.observed ? copy.observed->version : "")) co_return {};
  }
  decided_ = cache.Next(copy);
  if (std::exchange(copy.needs_audit, false) && decided_ == Action::kNone && client_.assignment.spec &&
      copy.observed)
    decided_ = Action::kCheck;
  if (cache.Awaited(client_.desired, decided_)) co_return {};

  switch (decided_) {
    using enum Action;
    case kCreate:
      co_return co_await ApplyCopy(client_);
    case kUpdate:
      if (client_.Live().is_null()) co_return co_await ApplyCopy(client_);
      [[fallthrough]];
    case kCheck:
    case kAdopt:
      co_return co_await UpdateCopy(client_, decided_);
    case kWithdraw:
    case kDelete:
    case kRelease:
      co_return co_await RemoveCopy(client_, decided_, must_stay_);
    case kUse:
    case kReportConflict: {
      if (client_.desired.key.resource != api::kNamespaces) co_return ReportConflict(client_);
      ReconcileResult result = UseMembersNamespace(client_);
      decided_ = result.problem ? kReportConflict : kUse;
      co_return result;
    }
    case kReportStray:
      co_return ReportStray(client_);
    case kWait:
      co_return {.requeue = RequeueWithBackoff()};
    case kNone:
      break;
  }
  co_return {};
}

bool Reconciler::NeedsRead(Action action) const {
  // Most members have some Namespaces of their own, and a converged fleet must not try to create them.
  if (action == Action::kCreate) return client_.desired.key.resource == api::kNamespaces;
  if (action != Action::kUpdate)
    return action == Action::kCheck || action == Action::kAdopt || action == Action::kReportConflict ||
           action == Action::kUse;
  const KindRules& rules = RulesFor(client_.desired.key.resource);
  const api::KindPtr kind = client_.context.renderer.KindOf(client_.assignment);
  return client_.copy.observed->trust == Trust::kSuspect || rules.retain != nullptr ||
         !rules.exclusive_field.empty() || (kind && kind->scale);
}

}  // namespace kubefed::sync
