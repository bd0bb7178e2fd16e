// Taking a copy away, with nothing of the member's going down with it.
#include <fmt/core.h>

#include "federation/api/names.h"
#include "federation/client/call.h"
#include "federation/client/contents.h"
#include "federation/client/paths.h"
#include "sync/dependants.h"
#include "sync/kind_rules.h"
#include "sync/visit.h"

namespace kubefed::sync {
namespace {

using api::CopyState;
using api::JsonObject;

JsonObject Preconditions(const Observed& copy) {
  return {{"uid", copy.uid}, {"resourceVersion", copy.version}};
}

client::Request Deletion(std::string path, const Observed& copy) {
  // Jobs and ReplicationControllers would orphan their Pods by default.
  const JsonObject options{{"propagationPolicy", "Background"}, {"preconditions", Preconditions(copy)}};
  return {.method = "DELETE", .target = std::move(path), .body = api::Serialize(options)};
}

client::Request Release(std::string path, const Observed& copy) {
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

Outcome Poll(CopyState state, std::string reason) {
  return {.then = Outcome::Then::kPoll, .problem = Problem{state, std::move(reason)}};
}

}  // namespace

base::Task<Outcome> Visit::Remove(Action action) {
  const KindRules& rules = RulesFor(entry_.key.resource);
  const Observed seen = *copy_.observed;
  if (action == Action::kWithdraw && rules.holds_data) {
    co_return Outcome{
        .problem = Problem{CopyState::kKept, "a change of placement never deletes a volume or a claim"}};
  }

  if (action != Action::kRelease && rules.contains_others) {
    const Copy* managed = context_.ledger.FindManagedWithin(entry_);
    EntryPtr within = managed ? managed->entry : nullptr;
    client::Contents contents;
    if (!within) contents = co_await SearchContainer(within);
    if (contents.state == client::Contents::State::kOccupied) must_stay_ = contents.reason;
    if (within) {
      Outcome outcome = co_await AwaitContents(*within);
      if (!managed) outcome.doubted = within;
      co_return outcome;
    }
    // A release is for good, so a listing that fails is no ground for one.
    if (contents.state == client::Contents::State::kUnknown) {
      co_return Outcome{.then = Outcome::Then::kPoll,
                        .problem = Problem{CopyState::kRemoving, contents.reason},
                        .was_costly = true};
    }
  }
  if (action == Action::kWithdraw && !must_stay_) {
    const std::optional<std::string> claim =
        co_await FindDependantClaim(context_.transport, entry_.key.ns, seen.uid);
    if (claim) co_return Poll(CopyState::kKept, fmt::format("deleting it would delete the claim {}", *claim));
  }
  // The hub may have changed its mind during those reads.
  if (context_.ledger.Next(copy_) != action) co_return Outcome();

  // Someone else has made or changed it, and may do so again after each removal.
  if (seen.trust == Trust::kSuspect) {
    if (const std::optional<Outcome> pause = YieldToRival("whoever makes it again")) co_return *pause;
  }
  wrote_ = true;
  copy_.settled_digest = 0;
  if (action == Action::kRelease || must_stay_) {
    const api::Json released =
        co_await client::Call(context_.transport, Release(Path(served_version_), seen));
    context_.ledger.Saw(copy_, released);
    co_return Outcome();
  }
  co_await client::Call(context_.transport, Deletion(Path(served_version_), seen));
  if (!copy_.observed) {
    // The watch was quicker than the reply, which now explains what it showed.
    copy_.unsure = false;
    co_return Outcome();
  }
  if (copy_.observed->uid == seen.uid) copy_.observed->terminating = true;
  co_return Outcome{.then = Outcome::Then::kPoll};
}

base::Task<Outcome> Visit::AwaitContents(const Entry& within) {
  const bool stays = context_.ledger.WishFor(within) == Wish::kWanted && !entry_.awaits_copies;
  const std::string reason = fmt::format("our copies of {} must go first", within.key.resource);
  if (!stays) co_return Poll(CopyState::kRemoving, reason);
  if (!order_.edition) co_return Poll(CopyState::kKept, reason);
  // It was made again, and a late create has put a wanted copy into the old one, which so must serve on.
  if (live_.is_null() || !copy_.observed || !CurrentOrder().AsksTheSameAs(order_))
    co_return Poll(CopyState::kPending, "");
  co_return co_await Merge(Action::kAdopt);
}

// Sets `managed` on finding a copy that the ledger had not yet heard of.
base::Task<client::Contents> Visit::SearchContainer(EntryPtr& managed) {
  const client::Disposable ours = [&](const api::Key& key, const api::Json& object) {
    const EntryPtr entry = context_.catalog.Find(key);
    const Observed observed = Observe(context_.federation, key, object);
    if (entry && context_.ledger.IsManaged(*entry, observed)) {
      managed = entry;
      return true;
    }
    // A member's controller makes these for a Service, with its labels and no owner.
    return key.resource == "endpoints" && !observed.mark && OwnerOf(object) == context_.federation.uid;
  };
  if (entry_.key.resource == api::kNamespaces)
    return client::SearchNamespace(context_.transport, entry_.key.name, ours);
  return SearchDefinition(context_.transport, entry_.key.name, ours);
}

}  // namespace kubefed::sync
