#include "sync/reconciler/copy_client.h"

#include <fmt/format.h>

#include "federation/api/schema/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/desired/render.h"
#include "sync/kinds/dropped_fields.h"
#include "sync/kinds/kind_rules.h"
#include "sync/reconciler/takeover.h"

namespace kubefed::sync {
namespace {

using api::CopyState;
using api::JsonObject;

JsonObject Preconditions(const ObservedCopy& copy) {
  return {{"uid", copy.uid}, {"resourceVersion", copy.version}};
}

client::Request DeleteRequest(std::string path, const ObservedCopy& copy) {
  // Jobs and ReplicationControllers would orphan their Pods by default.
  const JsonObject options{{"propagationPolicy", "Background"}, {"preconditions", Preconditions(copy)}};
  return {.method = "DELETE", .target = std::move(path), .body = api::Serialize(options)};
}

client::Request RemoveMarksRequest(std::string path, const ObservedCopy& copy) {
  api::Json patch;
  api::Ensure(patch, {"metadata"}) = Preconditions(copy);
  api::Ensure(patch, {"metadata", "labels", api::kOwnerLabel});
  for (const std::string_view key : {api::kCopyAnnotation, kSentAnnotation})
    api::Ensure(patch, {"metadata", "annotations", key});
  return {.method = "PATCH",
          .target = client::WithQuery(std::move(path), {{"fieldManager", kFieldManager}}),
          .body = api::Serialize(patch),
          .content_type = "application/merge-patch+json",
          .accept = std::string(client::kAcceptMetadata)};
}

}  // namespace

CopyClient::CopyClient(const ReconcileContext& in, Copy& cached, std::string served_version)
    : context(in),
      copy(cached),
      desired(*cached.desired),
      assignment(CurrentAssignment()),
      served_version_(std::move(served_version)),
      api_version_(assignment.spec ? assignment.spec->object->api_version : served_version_) {}

std::string CopyClient::Path() const { return client::PathOf(api_version_, desired.key); }

Assignment CopyClient::CurrentAssignment() const {
  return IntentFor(desired, context.cluster) == Intent::kWanted ? *desired.AssignmentFor(context.cluster.name)
                                                                : Assignment();
}

base::Task<> CopyClient::Read() {
  const std::string known = copy.observed ? copy.observed->version : "";
  copy.needs_read = false;
  live_ = co_await client::GetIfPresent(context.transport, Path());
  if (live_.is_null() && api_version_ != served_version_) {
    const api::Json other =
        co_await client::GetIfPresent(context.transport, client::PathOf(served_version_, desired.key));
    if (!other.is_null()) throw api::Failure(404, "NotFound", "the version is not served");
  }
  if (!live_.is_null()) {
    context.cache.OnSeen(copy, live_);
  } else if (copy.observed && copy.observed->version == known) {
    MemberCache::OnNotFound(copy);
  }
}

base::Task<api::Json> CopyClient::Apply(std::string body, bool dry_run) {
  wrote_ = wrote_ || !dry_run;
  copy.applying = wrote_;
  if (desired.key.resource == api::kSecrets) secret_sent_ = body;
  client::Request request = ApplyRequest(Path(), std::move(body), dry_run);
  if (!dry_run && RulesFor(desired.key.resource).keeps_all_fields) request.accept = client::kAcceptMetadata;
  return client::Call(context.transport, std::move(request));
}

base::Task<> CopyClient::TakeOwnership(api::FieldSet fields) {
  api::Json patch;
  api::Ensure(patch, {"metadata", "managedFields"}) =
      api::ArrayAt(TakeFields(live_, fields), {"metadata", "managedFields"});
  client::Request request{.method = "PATCH",
                          .target = Path(),
                          .body = WithPreconditions(std::move(patch)),
                          .content_type = "application/merge-patch+json"};
  live_ = co_await client::Call(context.transport, std::move(request));
}

base::Task<> CopyClient::Delete(const ObservedCopy& seen) {
  wrote_ = true;
  copy.settled_digest = 0;
  co_await client::Call(context.transport, DeleteRequest(client::PathOf(served_version_, desired.key), seen));
}

base::Task<> CopyClient::RemoveMarks(const ObservedCopy& seen) {
  wrote_ = true;
  copy.settled_digest = 0;
  context.cache.OnSeen(
      copy, co_await client::Call(context.transport,
                                  RemoveMarksRequest(client::PathOf(served_version_, desired.key), seen)));
}

ReconcileResult CopyClient::Accept(const api::Json& held, api::Json config) {
  context.cache.OnConfirmed(copy, held);
  copy.settled_digest = context.renderer.DigestOf(assignment, context.cluster);
  const api::KindPtr kind =
      RulesFor(desired.key.resource).keeps_all_fields ? nullptr : context.renderer.KindOf(assignment);
  if (!kind) return {};
  if (config.is_null()) config = context.renderer.ConfigOf(assignment, context.cluster);
  const std::vector<std::string> dropped = DroppedFields(*kind, std::move(config), held);
  copy.lacks_fields = !dropped.empty();
  if (dropped.empty()) return {};
  // No event tells when the member's feature gates change.
  return {.requeue = RequeueWithBackoff(),
          .problem = SyncStatus{
              CopyState::kFailed,
              fmt::format("the member dropped {}: a feature gate is off there, or a webhook removes it",
                          FirstFew(dropped))}};
}

bool CopyClient::RepeatsLastWrite() const {
  return copy.settled_digest == context.renderer.DigestOf(assignment, context.cluster);
}

std::optional<ReconcileResult> CopyClient::BackOffFrom(std::string_view rivals) {
  const std::optional<base::Instant> due =
      context.cache.Repairs().CountOrDefer(desired.id, context.clock.Now());
  if (!due) return std::nullopt;
  const std::string reason = fmt::format("it is changed again after each repair, by {}",
                                         rivals.empty() ? "a client that removes fields" : rivals);
  return ReconcileResult{.requeue = RequeueAt{*due}, .problem = SyncStatus{CopyState::kConflict, reason}};
}

std::string CopyClient::WithPreconditions(api::Json config) const {
  for (const std::string_view field : {"uid", "resourceVersion"})
    api::Ensure(config, {"metadata", field}) = api::StringAt(live_, {"metadata", field});
  return api::Serialize(config);
}

std::string CopyClient::Redacted(const api::Status& failure) const {
  std::string message = client::WithoutConnectionDetails(failure);
  if (desired.key.resource != api::kSecrets || message != failure.message) return message;
  const std::array secrets = {api::ParseJson(secret_sent_.empty() ? "null" : secret_sent_),
                              desired.object ? desired.object->Parse() : api::Json(), live_};
  for (const api::Json& secret : secrets) message = Redact(std::move(message), secret);
  const auto is_quoted = [&](const api::Json& secret) { return QuotesShortValue(message, secret); };
  return std::ranges::any_of(secrets, is_quoted) ? WithoutValues(failure) : message;
}

}  // namespace kubefed::sync
