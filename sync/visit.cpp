#include "sync/visit.h"

#include <span>

#include <fmt/format.h>

#include "federation/api/names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/dropped_fields.h"
#include "sync/kind_rules.h"
#include "sync/render.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

std::string FirstFew(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 8;
  const std::string rest =
      names.size() > kMostNamed ? fmt::format(" and {} more", names.size() - kMostNamed) : "";
  return base::Shortened(
      fmt::format("{}{}", fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "), rest));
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
  if (entry_.key.resource == api::kNamespaces &&
      (action == Action::kReportConflict || action == Action::kUse))
    co_return UseMembersNamespace();
  if (action == Action::kReportConflict) co_return Conflict();
  if (action == Action::kReportStray) co_return Stray();
  if (action == Action::kWait) co_return Outcome{.then = Outcome::Then::kPoll};
  co_return Outcome();
}

Order Visit::CurrentOrder() const {
  return context_.ledger.WishFor(entry_) == Wish::kWanted ? *entry_.OrderFor(context_.cluster.name) : Order();
}

std::string Visit::Redacted(const api::Status& failure) const {
  std::string message = client::WithoutConnectionDetails(failure);
  if (entry_.key.resource != api::kSecrets || message != failure.message) return message;
  const std::array secrets = {api::ParseJson(secret_sent_.empty() ? "null" : secret_sent_),
                              entry_.object ? entry_.object->Parse() : api::Json(), live_};
  for (const api::Json& secret : secrets) message = Redact(std::move(message), secret);
  const auto is_quoted = [&](const api::Json& secret) { return QuotesShortValue(message, secret); };
  return std::ranges::any_of(secrets, is_quoted) ? WithoutValues(failure) : message;
}

bool Visit::NeedsBody(Action action) const {
  // Most members have some Namespaces of their own, and a converged fleet must not try to create them.
  if (action == Action::kCreate) return entry_.key.resource == api::kNamespaces;
  if (action != Action::kUpdate)
    return action == Action::kCheck || action == Action::kAdopt || action == Action::kReportConflict ||
           action == Action::kUse;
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
  client::Request request = ApplyRequest(Path(api_version_), std::move(body), dry_run);
  if (!dry_run && RulesFor(entry_.key.resource).keeps_all_fields) request.accept = client::kAcceptMetadata;
  return client::Call(context_.transport, std::move(request));
}

// The common case: one apply, with nothing read.
base::Task<Outcome> Visit::Send() {
  if (RepeatsLastWrite()) {
    if (const std::optional<Outcome> pause =
            YieldToRival(copy_.observed ? "whoever restores an older copy" : "whoever deletes it"))
      co_return *pause;
  }
  Renderer& renderer = context_.renderer;
  std::string body =
      copy_.observed ? renderer.BodyOf(order_, context_.cluster, copy_.observed->uid, copy_.observed->version)
                     : renderer.BodyOf(order_, context_.cluster, "", kCreateOnly);
  co_return Accept(co_await Apply(std::move(body)));
}

bool Visit::RepeatsLastWrite() const {
  return copy_.settled_digest == context_.renderer.DigestOf(order_, context_.cluster);
}

// Every write that undoes someone else's asks here first. It counts the repair, or says when it may be made.
std::optional<Outcome> Visit::YieldToRival(std::string_view rivals) {
  const std::optional<base::Instant> due =
      context_.ledger.Repairs().CountOrDefer(entry_.id, context_.scheduler.Now());
  if (!due) return std::nullopt;
  const std::string reason = fmt::format("it is changed again after each repair, by {}",
                                         rivals.empty() ? "a client that removes fields" : rivals);
  return Outcome{
      .then = Outcome::Then::kRetryAt, .problem = Problem{CopyState::kConflict, reason}, .at = *due};
}

// `held` is what the member has made of `config`. With no `config`, it was sent just as it was rendered.
Outcome Visit::Accept(const api::Json& held, api::Json config) {
  context_.ledger.Confirmed(copy_, held);
  copy_.settled_digest = context_.renderer.DigestOf(order_, context_.cluster);
  const api::KindPtr kind =
      RulesFor(entry_.key.resource).keeps_all_fields ? nullptr : context_.renderer.KindOf(order_);
  if (!kind) return {};
  if (config.is_null()) config = context_.renderer.ConfigOf(order_, context_.cluster);
  const std::vector<std::string> dropped = DroppedFields(*kind, std::move(config), held);
  copy_.lacks_fields = !dropped.empty();
  if (dropped.empty()) return {};
  // No event tells when the member's feature gates change.
  return {.then = Outcome::Then::kPoll,
          .problem = Problem{
              CopyState::kFailed,
              fmt::format("the member dropped {}: a feature gate is off there, or a webhook removes it",
                          FirstFew(dropped))}};
}

Outcome Visit::UseMembersNamespace() {
  const api::Json config = context_.renderer.ConfigOf(order_, context_.cluster);
  const std::vector<std::string> unapplied = UnappliedMetadata(config, live_);
  copy_.settled_digest = unapplied.empty() ? context_.renderer.DigestOf(order_, context_.cluster) : 0;
  if (unapplied.empty()) {
    decided_ = Action::kUse;
    api::Json bare;
    api::Ensure(bare, {"metadata", "labels", api::kNameLabel}) = entry_.key.name;
    // With nothing declared, no change to it could matter.
    return {.name_is_taken = !UnappliedMetadata(config, bare).empty()};
  }
  decided_ = Action::kReportConflict;
  const std::string reason = fmt::format(
      "the member's own Namespace is used, and lacks the declared {}; set that there, or take the Namespace "
      "over with {}=true",
      FirstFew(unapplied), api::kAdopt);
  return {
      .then = Outcome::Then::kPoll, .problem = Problem{CopyState::kConflict, reason}, .name_is_taken = true};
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
  return {
      .then = Outcome::Then::kPoll, .problem = Problem{CopyState::kConflict, reason}, .name_is_taken = true};
}

Outcome Visit::Stray() const {
  std::string reason = fmt::format(
      "the copy has our marks, but the hub has no record of its object; delete it in the member, or apply it "
      "with {}=true",
      api::kAdopt);
  if (entry_.object && entry_.object->uid == copy_.observed->mark->source_uid) {
    reason =
        context_.ledger.WishFor(entry_) == Wish::kWithdrawn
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
  const bool watched = live_.is_null() || !OwnerOf(live_).empty();
  return {.then = watched ? Outcome::Then::kRest : Outcome::Then::kPoll,
          .problem = Problem{CopyState::kStray, reason},
          .name_is_taken = !watched};
}

}  // namespace kubefed::sync
