// The careful write: with the member's object in hand, keep what is the member's and repair what is ours.
#include "federation/api/json_equal.h"
#include "federation/api/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/kind_rules.h"
#include "sync/takeover.h"
#include "sync/visit.h"

namespace kubefed::sync {
namespace {

template <typename Value>
Value* FindByNames(Value& root, const std::vector<std::string>& names) {
  Value* at = &root;
  for (const std::string& name : names) at = at ? api::Find(*at, {name}) : nullptr;
  return at;
}

api::Json Content(api::Json object) {
  for (const std::string_view field : {"managedFields", "resourceVersion"})
    api::Erase(object, {"metadata", field});
  return object;
}

bool MayAdopt(const Federation& federation, const Entry& entry, const api::Json& live,
              const api::Json& config) {
  if (entry.Adoption() == Adopt::kOverwrite || ReadMark(federation, entry.key, live)) return true;
  if (!OwnerOf(live).empty() && OwnerOf(live) != federation.uid) return false;
  return entry.key.resource != api::kSecrets ||
         api::ObjectAt(live, {"data"}) == api::ObjectAt(config, {"data"});
}

}  // namespace

base::Task<Outcome> Visit::Merge(Action action) {
  const api::KindPtr kind = context_.renderer.KindOf(order_);
  if (!kind) throw std::invalid_argument("the hub no longer knows this version of the kind");
  const KindRules& rules = RulesFor(entry_.key.resource);
  api::Json config = context_.renderer.ConfigOf(order_, context_.cluster);
  api::FieldSet taken;
  if (action == Action::kAdopt) {
    if (!MayAdopt(context_.federation, entry_, live_, config)) co_return Conflict();
    if (!copy_.observed->mark) taken = DeployersFields(live_);
  }
  // The hub's revision may have moved with no change to what is sent. That is no drift.
  if (action == Action::kCheck) WriteMark(context_.federation, entry_.key, *copy_.observed->mark, config);
  if (rules.retain != nullptr) rules.retain(config, live_);
  co_await KeepAutoscaledReplicas(*kind, config);

  const api::FieldSet declared = api::AppliedFields(*kind, config);
  if (!rules.whole.empty() && api::ObjectAt(config, {"aggregationRule"}).empty()) {
    taken = Union(taken, Difference(IntrudingFields(live_, rules.whole), declared));
  }
  if (action == Action::kCheck && taken.Empty() && co_await IsAsDeclared(*kind, config))
    co_return Accept(live_, std::move(config));
  if (action == Action::kCheck || RepeatsLastWrite()) {
    if (const std::optional<Outcome> pause = YieldToRival(Rivals(live_, Union(declared, taken))))
      co_return *pause;
  }
  if (!taken.Empty()) co_await Take(std::move(taken));
  std::exception_ptr refusal;
  api::Json written;
  try {
    written = co_await Apply(Guarded(config));
  } catch (const api::StatusError& error) {
    if (error.status.code != 422) throw;
    refusal = std::current_exception();
  }
  if (refusal) {
    const bool cleared = co_await TakeDisplacers(*kind, config);
    if (!cleared) std::rethrow_exception(refusal);
    written = co_await Apply(Guarded(config));
  }
  co_return Accept(written, std::move(config));
}

// Sends the member's own count back: to leave it out would reset it, while we are its only owner.
base::Task<> Visit::KeepAutoscaledReplicas(const api::Kind& kind, api::Json& config) {
  copy_.autoscaled = false;
  if (!kind.scale || !kind.namespaced) co_return;
  api::Json* declared = FindByNames(config, kind.scale->spec_replicas);
  const api::Json* running = FindByNames(live_, kind.scale->spec_replicas);
  if (!declared || !running || *declared == *running) co_return;
  // An autoscaler neither takes a count to zero nor starts from it, so a drain or a failover must.
  const bool switches = api::IntAt(*declared, {}) == 0 || api::IntAt(*running, {}) == 0;
  if (switches && order_.share && decided_ == Action::kUpdate) co_return;

  std::optional<bool> scaled =
      context_.autoscalers ? context_.autoscalers->IsScaled(kind, entry_.key) : std::nullopt;
  if (!scaled) {
    const auto look_further = [&](const api::Json& autoscaler) {
      if (context_.autoscalers) context_.autoscalers->Watch(entry_.key.ns);
      scaled = ScaleTarget::Of(autoscaler).Is(kind, entry_.key);
      return !*scaled;
    };
    const api::Key autoscalers{.resource = std::string(kAutoscalers), .ns = entry_.key.ns};
    co_await client::List(context_.transport, client::PathOf(kAutoscalersVersion, autoscalers),
                          "application/json", look_further);
  }
  copy_.autoscaled = scaled.value_or(false);
  if (copy_.autoscaled) *declared = *running;
}

base::Task<bool> Visit::IsAsDeclared(const api::Kind& kind, const api::Json& config) {
  if (api::Equal(api::MergeApplied(kind, live_, config), live_)) co_return true;
  // Defaults, admission and the spelling of quantities differ harmlessly, and only the member knows how.
  try {
    api::Json applied = co_await Apply(Guarded(config), true);
    co_return api::Equal(Content(std::move(applied)), Content(live_));
  } catch (const api::StatusError& error) {
    if (error.status.code != 422) throw;
  }
  co_return false;
}

// A member's edit to a list's key or a union makes our apply invalid. Dry runs find the least that must go,
// so that a refusal for any other reason takes nothing from the member.
base::Task<bool> Visit::TakeDisplacers(const api::Kind& kind, const api::Json& config) {
  const std::vector<api::FieldSet> guesses = Displacers(live_, api::AppliedFields(kind, config));
  for (const api::FieldSet& guess : guesses) {
    api::Json without = live_;
    api::RemoveFields(kind, without, guess);
    client::Request trial{.method = "PUT",
                          .target = client::WithQuery(Path(api_version_), {{"dryRun", "All"}}),
                          .body = api::Serialize(api::MergeApplied(kind, without, config))};
    try {
      co_await client::Call(context_.transport, std::move(trial));
    } catch (const api::StatusError& error) {
      if (error.status.code != 422) throw;
      continue;
    }
    co_await Take(guess);
    co_return true;
  }
  co_return false;
}

base::Task<> Visit::Take(api::FieldSet fields) {
  api::Json patch;
  api::Ensure(patch, {"metadata", "managedFields"}) =
      api::ArrayAt(TakeFields(live_, fields), {"metadata", "managedFields"});
  client::Request request{.method = "PATCH",
                          .target = Path(api_version_),
                          .body = Guarded(std::move(patch)),
                          .content_type = "application/merge-patch+json"};
  live_ = co_await client::Call(context_.transport, std::move(request));
}

std::string Visit::Guarded(api::Json config) const {
  for (const std::string_view field : {"uid", "resourceVersion"})
    api::Ensure(config, {"metadata", field}) = api::StringAt(live_, {"metadata", field});
  return api::Serialize(config);
}

}  // namespace kubefed::sync
