#include "sync/visit.h"

#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/kind_rules.h"
#include "sync/render.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

// With this resourceVersion an apply creates an absent object, and gets a 409 from one that exists.
constexpr std::string_view kCreateOnly = "1";

constexpr int kFreeRepairs = 5;

// How long to leave a copy alone after this many repairs in a row.
base::Duration Truce(int repairs) {
  if (repairs < kFreeRepairs) return {};
  return std::min<base::Duration>(5min, 2s * (1 << std::min(repairs - kFreeRepairs, 10)));
}

}  // namespace

base::Task<Outcome> Visit::Run() {
  order_ = CurrentOrder();
  api_version_ = order_.edition ? order_.edition->object->api_version : served_version_;
  if (copy_.unsure || copy_.audit || NeedsBody(context_.ledger.Next(copy_))) {
    co_await Look();
    // News came meanwhile, and has queued another pass.
    const std::string_view version = api::StringAt(live_, {"metadata", "resourceVersion"});
    if (!CurrentOrder().AsksTheSameAs(order_) || version != (copy_.observed ? copy_.observed->version : ""))
      co_return Outcome();
  }
  Action action = context_.ledger.Next(copy_);
  if (std::exchange(copy_.audit, false) && action == Action::kNone && order_.edition && copy_.observed)
    action = Action::kCheck;
  decided_ = action;

  if (context_.ledger.Awaited(entry_, action)) co_return Outcome();
  if (Removes(action)) co_return co_await Remove(action);
  if (action == Action::kCreate || (action == Action::kUpdate && live_.is_null())) co_return co_await Send();
  if (action == Action::kUpdate || action == Action::kCheck || action == Action::kAdopt)
    co_return co_await Merge(action);
  if (action == Action::kReportConflict) co_return Conflict();
  if (action == Action::kReportStray) co_return Stray();
  if (action == Action::kWait) co_return Outcome{.then = Outcome::Then::kPoll};
  co_return Outcome();
}

Order Visit::CurrentOrder() const {
  return context_.ledger.WishFor(entry_) == Wish::kWanted ? *entry_.OrderFor(context_.cluster.name) : Order();
}

std::string Visit::Redacted(std::string message) const {
  if (entry_.key.resource != api::kSecrets) return message;
  if (!secret_sent_.empty()) message = Redact(std::move(message), api::ParseJson(secret_sent_));
  if (entry_.object) message = Redact(std::move(message), entry_.object->Parse());
  return Redact(std::move(message), live_);
}

bool Visit::NeedsBody(Action action) const {
  // Most members have some Namespaces of their own, and a converged fleet must not try to create them.
  if (action == Action::kCreate) return entry_.key.resource == api::kNamespaces;
  if (action != Action::kUpdate)
    return action == Action::kCheck || action == Action::kAdopt || action == Action::kReportConflict;
  const KindRules& rules = RulesFor(entry_.key.resource);
  const api::KindPtr kind = context_.renderer.KindOf(order_);
  return copy_.observed->trust == Trust::kSuspect || rules.retain != nullptr || !rules.whole.empty() ||
         (kind && kind->scale);
}

std::string Visit::Path(std::string_view api_version) const {
  return client::PathOf(api_version, entry_.key);
}

base::Task<> Visit::Look() {
  const std::string known = copy_.observed ? copy_.observed->version : "";
  copy_.unsure = false;
  live_ = co_await client::GetIfPresent(context_.transport, Path(api_version_));
  if (live_.is_null() && api_version_ != served_version_) {
    const api::Json other = co_await client::GetIfPresent(context_.transport, Path(served_version_));
    if (!other.is_null()) throw api::Failure(404, "NotFound", "the version is not served");
  }
  if (!live_.is_null()) {
    context_.ledger.Saw(copy_, live_);
  } else if (copy_.observed && copy_.observed->version == known) {
    Ledger::Missing(copy_);
  }
}

base::Task<api::Json> Visit::Apply(std::string body, bool dry_run) {
  wrote_ = wrote_ || !dry_run;
  copy_.applying = wrote_;
  if (entry_.key.resource == api::kSecrets) secret_sent_ = body;
  // Validation would only have the member parse the body again, for keys that come twice. An apply refuses
  // unknown fields either way.
  client::Request request{.method = "PATCH",
                          .target = client::WithQuery(Path(api_version_), {{"fieldManager", kFieldManager},
                                                                           {"force", "true"},
                                                                           {"fieldValidation", "Ignore"},
                                                                           {"dryRun", dry_run ? "All" : ""}}),
                          .body = std::move(body),
                          .content_type = "application/apply-patch+yaml"};
  if (!dry_run && !HasStatus(entry_.key.resource)) request.accept = client::kAcceptMetadata;
  return client::Call(context_.transport, std::move(request));
}

// The common case: one apply, with nothing read.
base::Task<Outcome> Visit::Send() {
  if (copy_.lost) {
    if (const std::optional<Outcome> truce = YieldToRival("whoever deletes it")) co_return *truce;
    copy_.lost = false;
  }
  Renderer& renderer = context_.renderer;
  std::string body =
      copy_.observed ? renderer.BodyOf(order_, context_.cluster, copy_.observed->uid, copy_.observed->version)
                     : renderer.BodyOf(order_, context_.cluster, "", kCreateOnly);
  const api::Json written = co_await Apply(std::move(body));
  context_.ledger.Confirmed(copy_, written);
  co_return Outcome();
}

// Counts a repair, or says when it may be made. Two controllers that undo each other must not spin.
std::optional<Outcome> Visit::YieldToRival(std::string_view rivals) {
  const base::Instant now = context_.scheduler.Now();
  const base::Instant due = copy_.last_repair + Truce(copy_.repairs);
  if (now < due) {
    const std::string reason = fmt::format("it is changed again after each repair, by {}",
                                           rivals.empty() ? "a client that removes fields" : rivals);
    return Outcome{
        .then = Outcome::Then::kRetryAt, .problem = Problem{CopyState::kConflict, reason}, .at = due};
  }
  copy_.repairs = now > due + 30s ? 1 : std::min(copy_.repairs + 1, 100);
  copy_.last_repair = now;
  return std::nullopt;
}

Outcome Visit::Conflict() const {
  const std::string_view owner = OwnerOf(live_);
  std::string reason =
      fmt::format("the member has its own object of this name; to take it over, set {}=true", api::kAdopt);
  if (!owner.empty() && owner != context_.federation.uid) {
    reason =
        fmt::format("another federation ({}) owns the object of this name; to take it over, set {}=overwrite",
                    owner, api::kAdopt);
  } else if (entry_.Adoption() != Adopt::kNo) {
    reason =
        fmt::format("the member's own Secret of this name holds other data; to replace it, set {}=overwrite",
                    api::kAdopt);
  }
  return {.then = Outcome::Then::kPoll, .problem = Problem{CopyState::kConflict, reason}};
}

Outcome Visit::Stray() const {
  const bool ahead = entry_.object && entry_.object->uid == copy_.observed->mark->source_uid;
  const std::string reason =
      ahead ? "the copy is newer than the hub's object; edit the object, or set {}=true, to confirm the hub's"
            : "the copy has our marks, but the hub has no record of its object; delete it in the member, or "
              "apply it with {}=true";
  // Without its label it is not watched.
  const bool watched = live_.is_null() || !OwnerOf(live_).empty();
  return {.then = watched ? Outcome::Then::kRest : Outcome::Then::kPoll,
          .problem = Problem{CopyState::kStray, fmt::format(fmt::runtime(reason), api::kAdopt)}};
}

}  // namespace kubefed::sync
