#include "sync/plan/dry_writes.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "federation/api/patch/apply.h"
#include "federation/registry/rules/conversion.h"
#include "federation/registry/rules/resources.h"
#include "federation/registry/writer.h"
#include "sync/admission/removal_checks.h"
#include "sync/plan/field_diff.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::PlanAction;
using registry::WriteVerb;

// The hub's next revision, as a write would give it.
api::ObjectPtr AsStored(api::Object object, const registry::Registry& registry) {
  object.revision = registry.Objects().Revision() + 1;
  return std::make_shared<const api::Object>(std::move(object));
}

// kubectl takes a key with no value to mean that there is no such field. `live` may be null.
void DropNulls(Json& manifest, Json* live) {
  if (manifest.is_array()) {
    for (Json& item : manifest.get_array()) DropNulls(item, nullptr);
  }
  if (!manifest.is_object()) return;
  api::JsonObject& fields = manifest.get_object();
  for (auto* field = fields.begin(); field != fields.end();) {
    if (field->value().is_null()) {
      if (live) api::Erase(*live, {field->key()});
      field = fields.erase(field);
    } else {
      DropNulls(field->value(), live ? api::Find(*live, {field->key()}) : nullptr);
      ++field;
    }
  }
}

}  // namespace

Json ApplyOnClient(const api::Kind& kind, const Json& live, Json manifest) {
  api::Erase(manifest, {"metadata", "annotations", api::kLastApplied});
  const std::string record = api::Serialize(manifest);
  api::Ensure(manifest, {"metadata", "annotations", api::kLastApplied}) = record;
  Json owned = live;
  DropNulls(manifest, &owned);
  if (live.is_null()) {
    // As in a manifest that was exported from a cluster.
    api::Erase(manifest, {"metadata", "resourceVersion"});
    return manifest;
  }

  // kubectl removes what it last applied and now omits, as a server does for a manager that owns just that.
  const std::string_view recorded = api::StringAt(live, {"metadata", "annotations", api::kLastApplied});
  Json last = api::ParseJson(recorded.empty() ? std::string_view(record) : recorded);
  if (api::ObjectAt(last, {"metadata", "annotations"}).empty()) api::Erase(last, {"metadata", "annotations"});
  api::Ensure(owned, {"metadata", "managedFields"})
      .emplace_array()
      .emplace_back(api::JsonObject{{"manager", "last"},
                                    {"operation", "Apply"},
                                    {"apiVersion", kind.ApiVersion()},
                                    {"fieldsType", "FieldsV1"},
                                    {"fieldsV1", api::AppliedFields(kind, last).ToFieldsV1()}});
  api::Erase(manifest, {"metadata", "managedFields"});
  Json merged = api::Apply(kind, &owned, manifest, {.name = "last"}, true);
  api::Ensure(merged, {"metadata", "managedFields"}) = api::ArrayAt(live, {"metadata", "managedFields"});
  return merged;
}

api::KindPtr DryWriter::KindOf(const Json& object) const {
  const std::string_view version = api::StringAt(object, {"apiVersion"});
  const std::string_view name = api::StringAt(object, {"kind"});
  for (const std::vector<api::KindPtr>* kinds : {&kinds_, &registry_.Kinds().All()}) {
    const auto found = std::ranges::find_if(*kinds, [&](const api::KindPtr& kind) {
      return kind->name == name && kind->ApiVersion() == version;
    });
    if (found != kinds->end()) return *found;
  }
  throw api::BadRequest(fmt::format(R"(the federation has no kind "{}" in version "{}")", name, version));
}

void DryWriter::Require(std::string_view verb, const api::Key& key) const {
  const bool creates = verb == "create";
  auth::Action action{.verb = verb,
                      .group = registry::GroupOf(key.resource),
                      .resource = registry::PluralOf(key.resource),
                      .ns = key.ns};
  // A request to create names no object.
  if (!creates) action.name = key.name;
  if (!creates && key.resource == api::kNamespaces) action.ns = key.name;
  registry_.Rights().Require(caller_.user, action);
}

base::Task<DryWrite> DryWriter::Apply(Json object) {
  DryWrite tried{.key = {.resource = boost::to_lower_copy(std::string(api::StringAt(object, {"kind"}))),
                         .ns = std::string(api::StringAt(object, {"metadata", "namespace"})),
                         .name = std::string(api::StringAt(object, {"metadata", "name"}))}};
  api::Key& key = tried.key;
  try {
    registry::Write write{
        .kind = KindOf(object), .manager = request_.field_manager, .force = request_.force_conflicts};
    key.resource = registry::StoredResource(*write.kind);
    if (key.ns.empty()) key.ns = request_.namespace_;
    if (!write.kind->namespaced) key.ns.clear();
    if (request_.only_namespace && !key.ns.empty() && key.ns != request_.namespace_)
      throw api::BadRequest(fmt::format(R"(it is not in "{}", which -n names)", request_.namespace_));
    if (key.name.empty()) throw api::BadRequest("an object that is applied needs metadata.name");
    // Before anything says whether it exists.
    Require("get", key);
    const api::ObjectPtr stored = registry_.Find(key);
    if (stored) tried.action = PlanAction::kUpdate;
    Require(stored || request_.server_side ? "patch" : "create", key);
    if (request_.server_side) {
      write.verb = WriteVerb::kApply;
      write.body = std::move(object);
    } else {
      write.verb = stored ? WriteVerb::kUpdate : WriteVerb::kCreate;
      write.body =
          ApplyOnClient(*write.kind, stored ? registry::ReadAs(*stored, write.kind->ApiVersion()) : Json(),
                        std::move(object));
    }
    co_await Put(std::move(write), tried);
    if (key.resource == api::kNamespaces && !stored) new_namespaces_.insert(key.name);
    if (key.resource == api::kDefinitions)
      std::ranges::copy(api::KindsOfDefinition(tried.object->Parse()), std::back_inserter(kinds_));
  } catch (const api::StatusError& error) {
    tried.refusal = error.status.message;
  }
  co_return tried;
}

base::Task<DryWrite> DryWriter::Change(const api::ClusterChange& change) {
  DryWrite tried{.key = {.resource = std::string(api::kClusters), .name = change.name}};
  const api::Key& key = tried.key;
  Require("get", key);
  const bool joins = change.verb == api::ClusterVerb::kJoin;
  if (joins == (registry_.Find(key) != nullptr))
    throw joins ? registry::AlreadyExists(key) : registry::NotFound(key);
  if (change.verb == api::ClusterVerb::kUnjoin) {
    Require("delete", key);
    tried.action = PlanAction::kDelete;
    co_return tried;
  }
  Require(joins ? "create" : "patch", key);
  registry::Write write{.verb = joins ? WriteVerb::kCreate : WriteVerb::kMergePatch,
                        .kind = registry_.FindKind(api::kFederationVersion, api::kClusters),
                        .manager = request_.field_manager};
  api::Ensure(write.body, {"metadata", "name"}) = change.name;
  api::Ensure(write.body, {"metadata", "labels"}) = api::ToJson(change.labels);
  for (const std::string& label : change.removed_labels)
    api::Ensure(write.body, {"metadata", "labels", label}) = nullptr;
  if (joins) {
    // A Cluster must have an address. Nothing connects to one that is only planned.
    api::Ensure(write.body, {"spec", "serverAddressByClientCIDRs"})
        .emplace_array()
        .emplace_back(
            api::JsonObject{{"clientCIDR", "0.0.0.0/0"}, {"serverAddress", "https://planned.invalid"}});
  } else {
    tried.action = PlanAction::kUpdate;
  }
  co_await Put(std::move(write), tried);
  co_return tried;
}

base::Task<> DryWriter::Put(registry::Write write, DryWrite& tried) {
  write.key = tried.key;
  write.user = caller_.user;
  write.scope = caller_.scope;
  write.dry_run = true;
  write.assume_namespace = new_namespaces_.contains(write.key.ns);
  write.structure.validation = api::FieldValidation::kStrict;
  registry::WriteResult outcome;
  try {
    outcome = co_await registry_.Writes().Put(write);
  } catch (const api::StatusError& error) {
    if (!AsksForConfirmation(error.status)) throw;
    tried.refusal = error.status.message;
  }
  // What would be removed is just what the user needs to see before confirming.
  if (!tried.refusal.empty()) {
    api::Ensure(write.body, {"metadata", "annotations", api::kConfirmRemovals}) = "999999999";
    outcome = co_await registry_.Writes().Put(write);
  }
  tried.warnings = std::move(outcome.warnings);
  const api::ObjectPtr stored = registry_.Find(write.key);
  if (stored)
    tried.fields = DiffFields(write.key, registry::ReadAs(*stored, outcome.object->api_version),
                              outcome.object->Parse());
  tried.object = stored && tried.fields.empty() ? stored : AsStored(*outcome.object, registry_);
}

}  // namespace kubefed::sync
