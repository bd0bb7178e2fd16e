#include "sync/reconciler/update_copy.h"

#include "federation/api/json/json_equal.h"
#include "federation/api/patch/apply.h"
#include "federation/api/schema/names.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/kinds/kind_rules.h"
#include "sync/reconciler/conflicts.h"
#include "sync/reconciler/takeover.h"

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

bool MayAdopt(const Federation& federation, const DesiredObject& desired, const api::Json& live,
              const api::Json& config) {
  if (desired.GetPolicies().Adoption() == Adopt::kOverwrite || ReadMark(federation, desired.key, live))
    return true;
  if (!OwnerOf(live).empty() && OwnerOf(live) != federation.uid) return false;
  return desired.key.resource != api::kSecrets ||
         api::ObjectAt(live, {"data"}) == api::ObjectAt(config, {"data"});
}

// Sends the member's own count back: to leave it out would reset it, while we are its only owner.
base::Task<> KeepAutoscaledReplicas(CopyClient& copy_client, Action action, const api::Kind& kind,
                                    api::Json& config) {
  const ReconcileContext& context = copy_client.context;
  const DesiredObject& desired = copy_client.desired;
  Copy& copy = copy_client.copy;
  copy.autoscaled = false;
  if (!kind.scale || !kind.namespaced) co_return;
  api::Json* declared = FindByNames(config, kind.scale->spec_replicas);
  const api::Json* running = FindByNames(copy_client.Live(), kind.scale->spec_replicas);
  if (!declared || !running || *declared == *running) co_return;
  // An autoscaler neither takes a count to zero nor starts from it, so a drain or a failover must.
  const bool switches = api::IntAt(*declared, {}) == 0 || api::IntAt(*running, {}) == 0;
  if (switches && copy_client.assignment.share && action == Action::kUpdate) co_return;

  std::optional<bool> scaled =
      context.autoscalers ? context.autoscalers->IsScaled(kind, desired.key) : std::nullopt;
  if (!scaled) {
    const auto look_further = [&](const api::Json& autoscaler) {
      if (context.autoscalers) context.autoscalers->Watch(desired.key.ns);
      scaled = ScaleTarget::Of(autoscaler).Is(kind, desired.key);
      return !*scaled;
    };
    const api::Key autoscalers{.resource = std::string(kAutoscalers), .ns = desired.key.ns};
    co_await client::List(context.transport, client::PathOf(kAutoscalersVersion, autoscalers),
                          "application/json", look_further);
  }
  copy.autoscaled = scaled.value_or(false);
  if (copy.autoscaled) *declared = *running;
}

base::Task<bool> IsAsDeclared(CopyClient& copy_client, const api::Kind& kind, const api::Json& config) {
  const api::Json& live = copy_client.Live();
  if (api::Equal(api::MergeApplied(kind, live, config), live)) co_return true;
  // Defaults, admission and the spelling of quantities differ harmlessly, and only the member knows how.
  try {
    api::Json applied = co_await copy_client.Apply(copy_client.WithPreconditions(config), true);
    co_return api::Equal(Content(std::move(applied)), Content(live));
  } catch (const api::StatusError& error) {
    if (error.status.code != 422) throw;
  }
  co_return false;
}

// A member's edit to a list's key or a union makes our apply invalid. Dry runs find the least that must go,
// so that a refusal for any other reason takes nothing from the member.
base::Task<bool> TakeReplacedFields(CopyClient& copy_client, const api::Kind& kind, const api::Json& config) {
  const std::vector<api::FieldSet> guesses =
      ReplacedFields(copy_client.Live(), api::AppliedFields(kind, config));
  for (const api::FieldSet& guess : guesses) {
    api::Json without = copy_client.Live();
    api::RemoveFields(kind, without, guess);
    client::Request trial{.method = "PUT",
                          .target = client::WithQuery(copy_client.Path(), {{"dryRun", "All"}}),
                          .body = api::Serialize(api::MergeApplied(kind, without, config))};
    try {
      co_await client::Call(copy_client.context.transport, std::move(trial));
    } catch (const api::StatusError& error) {
      if (error.status.code != 422) throw;
      continue;
    }
    co_await copy_client.TakeOwnership(guess);
    co_return true;
  }
  co_return false;
}

}  // namespace

base::Task<ReconcileResult> ApplyCopy(CopyClient& copy_client) {
  const ReconcileContext& context = copy_client.context;
  Copy& copy = copy_client.copy;
  if (copy_client.RepeatsLastWrite()) {
    if (const std::optional<ReconcileResult> pause =
            copy_client.BackOffFrom(copy.observed ? "whoever restores an older copy" : "whoever deletes it"))
      co_return *pause;
  }
  Renderer& renderer = context.renderer;
  std::string body = copy.observed
                         ? renderer.BodyOf(copy_client.assignment, context.cluster, copy.observed->uid,
                                           copy.observed->version)
                         : renderer.BodyOf(copy_client.assignment, context.cluster, "", kCreateOnly);
  co_return copy_client.Accept(co_await copy_client.Apply(std::move(body)));
}

base::Task<ReconcileResult> UpdateCopy(CopyClient& copy_client, Action action) {
  const ReconcileContext& context = copy_client.context;
  const DesiredObject& desired = copy_client.desired;
  const api::Json& live = copy_client.Live();
  const api::KindPtr kind = context.renderer.KindOf(copy_client.assignment);
  if (!kind) throw std::invalid_argument("the hub no longer knows this version of the kind");
  const KindRules& rules = RulesFor(desired.key.resource);
  api::Json config = context.renderer.ConfigOf(copy_client.assignment, context.cluster);
  api::FieldSet taken;
  if (action == Action::kAdopt) {
    if (!MayAdopt(context.federation, desired, live, config)) co_return ReportConflict(copy_client);
    if (!copy_client.copy.observed->mark) taken = DeployersFields(live);
  }
  // The hub's revision may have moved with no change to what is sent. That is no drift.
  if (action == Action::kCheck)
    WriteMark(context.federation, desired.key, *copy_client.copy.observed->mark, config);
  if (rules.retain != nullptr) rules.retain(config, live);
  co_await KeepAutoscaledReplicas(copy_client, action, *kind, config);

  const api::FieldSet declared = api::AppliedFields(*kind, config);
  if (!rules.exclusive_field.empty() && api::ObjectAt(config, {"aggregationRule"}).empty()) {
    taken = Union(taken, Difference(IntrudingFields(live, rules.exclusive_field), declared));
  }
  if (action == Action::kCheck && taken.Empty() && co_await IsAsDeclared(copy_client, *kind, config))
    co_return copy_client.Accept(live, std::move(config));
  if (action == Action::kCheck || copy_client.RepeatsLastWrite()) {
    if (const std::optional<ReconcileResult> pause =
            copy_client.BackOffFrom(Rivals(live, Union(declared, taken))))
      co_return *pause;
  }
  if (!taken.Empty()) co_await copy_client.TakeOwnership(std::move(taken));
  std::exception_ptr refusal;
  api::Json written;
  try {
    written = co_await copy_client.Apply(copy_client.WithPreconditions(config));
  } catch (const api::StatusError& error) {
    if (error.status.code != 422) throw;
    refusal = std::current_exception();
  }
  if (refusal) {
    if (!co_await TakeReplacedFields(copy_client, *kind, config)) std::rethrow_exception(refusal);
    written = co_await copy_client.Apply(copy_client.WithPreconditions(config));
  }
  co_return copy_client.Accept(written, std::move(config));
}

}  // namespace kubefed::sync
