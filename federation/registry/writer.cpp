#include "federation/registry/writer.h"

#include <deque>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/definition.h"
#include "federation/registry/encoding.h"
#include "federation/registry/escalation.h"
#include "federation/registry/rules/conversion.h"
#include "federation/registry/rules/defaults.h"
#include "federation/registry/rules/resources.h"
#include "federation/registry/rules/validation.h"

namespace kubefed::registry {
namespace {

using api::Json;
using namespace std::chrono_literals;

// Enough to share a sync to disk, and few enough to let other writes in.
constexpr size_t kConcurrentDeletes = 64;

Json WithoutManagerTimes(Json metadata) {
  if (Json* entries = api::Find(metadata, {"managedFields"}); entries && entries->is_array()) {
    for (Json& entry : entries->get_array()) api::Erase(entry, {"time"});
  }
  return metadata;
}

// Applying stringData again moves its manager's time and nothing else, which is not worth a write.
bool IsUnchanged(const Json& live, const Json& object) {
  const auto same = [&](const auto& field) {
    const Json* other = api::Find(live, {field.key()});
    return other && (field.key() == "metadata" || api::Equal(*other, field.value()));
  };
  return live.get_object().size() == object.get_object().size() &&
         std::ranges::all_of(object.get_object(), same) &&
         api::Equal(WithoutManagerTimes(live.at("metadata")), WithoutManagerTimes(object.at("metadata")));
}

// An object is sent in the version that it was written in, so without that version no member could take it.
void RefuseToStrandObjects(const ObjectCache& cache, const api::Kind& kind, const api::Key& key,
                           const Json& live, const Json& definition) {
  for (const Json& version : api::ArrayAt(live, {"spec", "versions"})) {
    const std::string_view name = api::StringAt(version, {"name"});
    if (api::HasVersion(definition, name)) continue;
    const std::string api_version = fmt::format("{}/{}", api::StringAt(live, {"spec", "group"}), name);
    const auto count = std::ranges::count(cache.List(key.name), api_version, &api::Object::api_version);
    if (count == 0) continue;
    const std::string problem = fmt::format(
        "{} must stay while the hub holds objects in it ({}); first write them in another version, with "
        "kubectl replace or kubectl apply --server-side",
        name, count);
    throw api::Invalid(kind.group, kind.name, key.name, {api::InvalidField("spec.versions", problem)});
  }
}

base::Task<> NoteRefusal(base::Task<WriteResult> deletion, std::optional<api::Status>& first_refusal) {
  try {
    co_await deletion;
  } catch (const api::StatusError& error) {
    const bool gone = error.status.code == 404 || error.status.code == 409;
    if (!gone && !first_refusal) first_refusal = error.status;
  }
}

}  // namespace

base::Task<WriteResult> Writer::Put(Write write) {
  if (write.verb == WriteVerb::kCreate) {
    write.key.name = api::StringAt(write.body, {"metadata", "name"});
    const std::string_view prefix = api::StringAt(write.body, {"metadata", "generateName"});
    if (write.key.name.empty() && !prefix.empty()) write.key.name = GenerateName(write.key, prefix);
  }
  // Labelling or scaling an object through another version must not subject the rest of it to that schema.
  const api::KindPtr requested = write.kind;
  const bool any_version =
      write.subresource == "scale" || (write.IsPatch() && PatchesOnly(write.body, {"metadata"}));
  const Drafter drafter = [&](const api::ObjectPtr& current) {
    const api::KindPtr stored = current && any_version && requested->custom
                                    ? kinds_.Find(current->api_version, write.key.resource)
                                    : nullptr;
    write.kind = stored && stored->scale.has_value() == requested->scale.has_value() ? stored : requested;
    return DraftWrite(write, current);
  };
  co_return co_await Commit(write.key, write.dry_run, drafter);
}

Writer::Draft Writer::DraftWrite(const Write& write, const api::ObjectPtr& current) const {
  const api::Kind& kind = *write.kind;
  const api::Key& key = write.key;
  const bool update = current && write.verb != WriteVerb::kCreate;
  const Json stored = update ? ReadAs(*current, kind.ApiVersion()) : Json();
  const Json* live = update ? &stored : nullptr;
  const auto may = [&](std::string_view verb, const api::Key& other) {
    return authorizer_.Allows(write.user, ActionOn(verb, other));
  };
  Draft draft = {.assume_namespace = write.dry_run && write.assume_namespace};
  // The hub's own additions may have taken it past the limit, and its finalizers must still come off.
  if (update) draft.max_bytes = std::clamp(current->bytes.size(), kMaxObjectBytes, kMaxDeletedObjectBytes);
  const std::string now = Now();
  draft.object = Propose(write, live, now, draft.warnings);
  const bool selector_from_scope = GiveScopeSelector(write, draft.object);
  if (live) KeepOrphanPolicy(*live, draft.object);
  if (!current && write.verb != WriteVerb::kCreate)
    authorizer_.Require(write.user, ActionOn("create", {kind.Resource(), key.ns, key.name}));
  Validate(kind, key, live, draft.object);
  if (current && !update) throw AlreadyExists(key);
  if (key.resource == api::kDefinitions && !live)
    kinds_.CheckNamesAreFree(key, api::StringAt(draft.object, {"spec", "names", "kind"}));
  if (key.resource == api::kDefinitions && live)
    RefuseToStrandObjects(cache_, kind, key, *live, draft.object);

  admissions_.Notify({.kind = kind,
                      .key = key,
                      .before = live,
                      .after = draft.object,
                      .may = may,
                      .scope = write.scope,
                      .selector_from_scope = selector_from_scope,
                      .server_side_apply = write.verb == WriteVerb::kApply,
                      .warnings = draft.warnings});
  RefuseEscalation(authorizer_, cache_, write.user, key, live, draft.object);
  SetServerFields(&kind, key, live, draft.object, now);
  // Writing it back as it was read is how an object is migrated to another version.
  const bool migrates =
      update && kind.custom && write.subresource.empty() && current->api_version != kind.ApiVersion();
  draft.unchanged = live && !migrates && IsUnchanged(*live, draft.object);
  if (!draft.unchanged && IsBuiltInRole(key)) {
    throw Forbidden(key,
                    "a built-in role cannot be changed; extend it with a hub-only ClusterRole that has the "
                    "label rbac.authorization.k8s.io/aggregate-to-" +
                        key.name);
  }
  if (update) KeepHiddenFields(*current, draft.object);
  return draft;
}

base::Task<WriteResult> Writer::Delete(Deletion deletion) {
  if (IsPermanent(deletion.key))
    throw Forbidden(deletion.key, "it is part of the hub, and may not be deleted");
  const Drafter drafter = [&](const api::ObjectPtr& current) {
    if (!current) throw NotFound(deletion.key);
    deletion_admissions_.Notify(*current, deletion.scope);
    Draft draft = {
        .object = current->Parse(), .never_sent = deletion.never_sent, .max_bytes = kMaxDeletedObjectBytes};
    MarkDeleted(deletion, draft.object, Now());
    draft.unchanged = current->deleting && api::Equal(draft.object, current->Parse());
    return draft;
  };
  co_return co_await Commit(deletion.key, deletion.dry_run, drafter);
}

base::Task<> Writer::DeleteAll(std::vector<api::ObjectPtr> objects, Deletion options) {
  std::optional<api::Status> refusal;
  std::deque<base::Task<>> running;
  for (const api::ObjectPtr& object : objects) {
    options.key = object->key;
    options.uid = object->uid;
    running.push_back(NoteRefusal(Delete(options), refusal));
    if (running.size() < kConcurrentDeletes) continue;
    base::Task<>& oldest = running.front();
    co_await oldest;
    running.pop_front();
  }
  for (base::Task<>& deletion : running) co_await deletion;
  if (refusal) throw api::StatusError(*refusal);
}

base::Task<> Writer::Edit(api::Key key, std::function<void(Json&)> edit) {
  const Drafter drafter = [&](const api::ObjectPtr& current) {
    const Json live = current ? current->Parse() : Json();
    Draft draft = {.object = live,
                   .max_bytes = current && current->deleting ? kMaxDeletedObjectBytes : kMaxBytesWithStatus};
    edit(draft.object);
    if (draft.object.is_null()) return draft;
    api::Ensure(draft.object, {"metadata", "name"}) = key.name;
    if (!key.ns.empty()) api::Ensure(draft.object, {"metadata", "namespace"}) = key.ns;
    SetDefaults(key, draft.object);
    const api::KindPtr kind = kinds_.Find(api::StringAt(draft.object, {"apiVersion"}), key.resource);
    SetServerFields(kind.get(), key, current ? &live : nullptr, draft.object, Now());
    draft.unchanged = api::Equal(draft.object, live);
    return draft;
  };
  co_await Commit(key, false, drafter);
}

base::Task<WriteResult> Writer::Commit(api::Key key, bool dry_run, Drafter drafter) {
  for (int losses = 0;; ++losses) {
    PendingWrite plan = MakePlan(key, drafter);
    if (plan.transaction.writes.empty()) co_return std::move(plan.outcome);
    std::optional<api::Revision> revision = plan.transaction.expect.front().revision;
    if (!dry_run) revision = co_await store_.Commit(std::move(plan.transaction));
    if (revision) {
      if (plan.outcome.removed) co_return std::move(plan.outcome);
      const api::ObjectPtr stored = dry_run ? nullptr : cache_.Find(key);
      plan.outcome.object =
          stored && stored->revision == *revision ? stored : DecodeObject(key, plan.value, *revision);
      co_return std::move(plan.outcome);
    }
    // Only one of many writers of an object wins each round, so the others spread out.
    if (losses > 0) co_await clock_.Sleep(clock_.Backoff(losses, 1ms, 200ms));
  }
}

Writer::PendingWrite Writer::MakePlan(const api::Key& key, const Drafter& drafter) const {
  const api::ObjectPtr current = cache_.Find(key);
  Draft draft = drafter(current);
  PendingWrite plan = {
      .outcome = {.object = current, .created = !current, .warnings = std::move(draft.warnings)}};
  if (draft.object.is_null()) return plan;
  store::Transaction& transaction = plan.transaction;
  transaction.expect.push_back({StoreKey(key), current ? current->revision : 0});

  // A container goes only after it was stored as deleted, which is what keeps new objects out of it.
  if (IsReleased(draft.object) &&
      (!IsContainer(key) || (current->deleting && cache_.Contents(key).empty()))) {
    plan.outcome.removed = true;
    transaction.writes.push_back({.key = StoreKey(key)});
    if (MayHaveCopies(key) && !draft.never_sent) {
      transaction.writes.push_back(
          TombstoneEntry({.key = key,
                          .api_version = current->api_version,
                          .uid = current->uid,
                          .orphan = PolicyOf(draft.object) == Propagation::kOrphan}));
    }
    return plan;
  }
  if (draft.unchanged) return plan;
  if (!current && !draft.assume_namespace) {
    for (const api::ObjectPtr& container : OpenContainers(key))
      transaction.expect.push_back({StoreKey(container->key), container->revision});
  }
  plan.value = EncodeObject(std::move(draft.object), draft.max_bytes);
  transaction.writes.push_back({.key = StoreKey(key), .value = plan.value});
  return plan;
}

std::vector<api::ObjectPtr> Writer::OpenContainers(const api::Key& key) const {
  std::vector<api::ObjectPtr> containers;
  if (!key.ns.empty()) {
    const api::Key ns = {.resource = std::string(api::kNamespaces), .name = key.ns};
    containers.push_back(cache_.Find(ns));
    if (!containers.back()) throw NotFound(ns);
    if (containers.back()->deleting) {
      api::Status status =
          Forbidden(key, fmt::format("unable to create new content in namespace {} because it "
                                     "is being terminated",
                                     key.ns))
              .status;
      status.causes = {{"NamespaceTerminating", "the namespace is being terminated", "metadata.namespace"}};
      throw api::StatusError(std::move(status));
    }
  }
  if (const auto definition =
          cache_.Find({.resource = std::string(api::kDefinitions), .name = key.resource})) {
    if (definition->deleting) throw Forbidden(key, "its CustomResourceDefinition is being deleted");
    containers.push_back(definition);
  }
  return containers;
}

std::string Writer::GenerateName(api::Key key, std::string_view prefix) const {
  // No vowels, so no words.
  constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz2456789";
  constexpr size_t kSuffixLength = 5;
  constexpr size_t kMaxLength = 63;
  do {
    key.name = prefix.substr(0, kMaxLength - kSuffixLength);
    for (size_t i = 0; i < kSuffixLength; ++i) key.name += kLetters[clock_.Random() % kLetters.size()];
  } while (cache_.Find(key));
  return key.name;
}

}  // namespace kubefed::registry
