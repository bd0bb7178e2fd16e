#include "sync/member/retry_policy.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/schema/names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

bool LacksNamespace(const api::Status& failure) {
  return (failure.code == 404 && failure.kind == api::kNamespaces) ||
         std::ranges::count(failure.causes, "NamespaceTerminating", &api::Cause::reason) > 0;
}

}  // namespace

Retry RetryAfter(const api::Status& failure, const DesiredObject& desired, bool wanted, int failures) {
  const auto status = [&](bool may_pass) {
    return SyncStatus{may_pass ? CopyState::kPending : CopyState::kFailed, base::Shortened(failure.message)};
  };
  if (failure.code == 409) return {status(failures < 8), 5ms, 10s};
  if (IsMemberFault(failure))
    return {status(client::IsOutage(failure)), 200ms + RequestedDelay(failure),
            30s + RequestedDelay(failure)};
  if (LacksNamespace(failure)) return {status(true), 100ms, 10s, true};
  if (failure.code != 404) return {status(false), 1s, 1min};
  // The copy itself has gone since it was last seen.
  if (!wanted || failure.name == desired.key.name) return {status(true), 5ms, 10s};
  return {
      {failures < 3 ? CopyState::kPending : CopyState::kFailed,
       fmt::format("the member does not serve {} in {}", desired.key.resource, desired.object->api_version)},
      200ms,
      15s};
}

bool IsMemberFault(const api::Status& failure) { return client::IsOutage(failure) || failure.code >= 500; }

base::Duration RequestedDelay(const api::Status& failure) {
  return std::chrono::seconds(std::min(failure.retry_after_seconds, 60));
}

}  // namespace kubefed::sync
