#include "federation/registry/rules/defaults.h"

#include <cctype>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/definition.h"
#include "federation/base/crypto.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

using api::Json;

void Default(Json& object, api::JsonPath path, Json value) {
  Json& field = api::Ensure(object, path);
  if (field.is_null() || field == "") field = std::move(value);
}

void FoldStringData(Json& secret) {
  const api::StringMap entries = api::StringMapAt(secret, {"stringData"});
  api::Erase(secret, {"stringData"});
  for (const auto& [name, text] : entries) api::Ensure(secret, {"data", name}) = base::EncodeBase64(text);
}

// Helm waits until a Service has a cluster address. Each member allocates its own, and never gets this one.
void DefaultService(Json& service) {
  constexpr std::string_view kUnspecified = "0.0.0.0";
  if (api::StringAt(service, {"spec", "type"}) != "ExternalName") {
    Default(service, {"spec", "clusterIP"}, Json(kUnspecified));
  } else if (api::StringAt(service, {"spec", "clusterIP"}) == kUnspecified) {
    api::Erase(service, {"spec", "clusterIP"});
  }
}

// Helm's legacy wait crashes on a rolling update with no parameters. Their values are left to the members.
void DefaultRollingUpdate(Json& workload, std::string_view strategy) {
  if (api::StringAt(workload, {"spec", strategy, "type"}) == "RollingUpdate") {
    Default(workload, {"spec", strategy, "rollingUpdate"}, api::JsonObject());
  } else if (api::ObjectAt(workload, {"spec", strategy, "rollingUpdate"}).empty()) {
    api::Erase(workload, {"spec", strategy, "rollingUpdate"});
  }
}

void DefaultDefinition(Json& definition) {
  std::string kind(api::StringAt(definition, {"spec", "names", "kind"}));
  Default(definition, {"spec", "names", "listKind"}, Json(kind + "List"));
  for (char& c : kind) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  Default(definition, {"spec", "names", "singular"}, Json(kind));
  Default(definition, {"spec", "conversion", "strategy"}, "None");
}

// A definition is served from the commit that stores it, so it is established at once.
void Establish(Json& definition) {
  const auto condition = [&](std::string_view type, std::string_view reason) {
    return api::JsonObject{
        {"type", type},
        {"status", "True"},
        {"reason", reason},
        {"lastTransitionTime", api::StringAt(definition, {"metadata", "creationTimestamp"})}};
  };
  api::JsonArray stored;
  for (const Json& name : api::ArrayAt(definition, {"status", "storedVersions"})) {
    if (api::HasVersion(definition, api::StringAt(name, {}))) stored.push_back(name);
  }
  for (const Json& version : api::ArrayAt(definition, {"spec", "versions"})) {
    const Json name(api::StringAt(version, {"name"}));
    if (api::BoolAt(version, {"storage"}) && std::ranges::count(stored, name) == 0) stored.push_back(name);
  }
  Json status =
      api::JsonObject{{"acceptedNames", api::ObjectAt(definition, {"spec", "names"})},
                      {"conditions", api::JsonArray{condition("NamesAccepted", "NoConflicts"),
                                                    condition("Established", "InitialNamesAccepted")}},
                      {"storedVersions", std::move(stored)}};
  api::Ensure(definition, {"status"}) = std::move(status);
}

bool CountsGenerations(const api::Kind& kind) {
  if (kind.custom || IsOneOf(kind.group, {"admissionregistration.k8s.io", "apiextensions.k8s.io", "batch",
                                          "discovery.k8s.io", "federation", "flowcontrol.apiserver.k8s.io",
                                          "policy", "scheduling.k8s.io"}))
    return true;
  return IsOneOf(kind.plural, {"daemonsets", "deployments", "deviceclasses", "ingressclasses", "ingresses",
                               "networkpolicies", "pods", "podtemplates", "replicasets",
                               "replicationcontrollers", "resourceslices", "statefulsets"});
}

// A Deployment's annotations are copied to its ReplicaSets. Ours change what the members run, so a status
// from before such an edit must not pass for a current one.
api::StringMap AnnotationsThatCount(const api::Kind& kind, const Json& object) {
  api::StringMap annotations = api::StringMapAt(object, {"metadata", "annotations"});
  if (kind.Resource() == "deployments.apps") return annotations;
  std::erase_if(annotations, [&](const auto& item) {
    return kind.Resource() == api::kClusters || !item.first.starts_with("federation.");
  });
  return annotations;
}

bool StartsGeneration(const api::Kind& kind, const Json& live, const Json& object) {
  const auto differs = [&](const Json& one, const Json& other) {
    return std::ranges::any_of(one.get_object(), [&](const auto& field) {
      if (IsOneOf(field.key(), {"apiVersion", "metadata"}) || (kind.has_status && field.key() == "status"))
        return false;
      const Json* counterpart = api::Find(other, {field.key()});
      return !counterpart || !api::Equal(*counterpart, field.value());
    });
  };
  const bool annotated = AnnotationsThatCount(kind, live) != AnnotationsThatCount(kind, object);
  return annotated || differs(live, object) || differs(object, live);
}

}  // namespace

void SetDefaults(const api::Key& key, Json& object) {
  for (const std::string_view field : {"annotations", "finalizers", "labels", "ownerReferences"}) {
    if (api::ObjectAt(object, {"metadata", field}).empty() &&
        api::ArrayAt(object, {"metadata", field}).empty())
      api::Erase(object, {"metadata", field});
  }
  if (key.resource == api::kSecrets) {
    FoldStringData(object);
    Default(object, {"type"}, "Opaque");
  }
  if (IsOneOf(key.resource, {api::kNamespaces, api::kClusters}))
    api::Ensure(object, {"metadata", "labels", api::kNameLabel}) = key.name;
  if (IsOneOf(key.resource,
              {"deployments.apps", "replicasets.apps", "replicationcontrollers", "statefulsets.apps"}))
    Default(object, {"spec", "replicas"}, 1);
  if (IsOneOf(key.resource, {"daemonsets.apps", "statefulsets.apps"}))
    Default(object, {"spec", "updateStrategy", "type"}, "RollingUpdate");
  if (key.resource == "daemonsets.apps") DefaultRollingUpdate(object, "updateStrategy");
  if (key.resource == "deployments.apps") DefaultRollingUpdate(object, "strategy");
  if (key.resource == "services") DefaultService(object);
  if (key.resource == api::kDefinitions) DefaultDefinition(object);
}

void SetServerFields(const api::Kind* kind, const api::Key& key, const Json* live, Json& object,
                     const std::string& now) {
  api::JsonObject& metadata = object.at("metadata").as_object();
  metadata.erase("selfLink");
  for (const std::string_view field : {"uid", "resourceVersion", "generation", "creationTimestamp",
                                       "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    if (const Json* kept = live ? api::Find(*live, {"metadata", field}) : nullptr) {
      metadata[field] = *kept;
    } else {
      metadata.erase(field);
    }
  }
  if (!live) {
    metadata["uid"] = base::RandomUuid();
    metadata["creationTimestamp"] = now;
  }
  if (kind && CountsGenerations(*kind) && (!live || StartsGeneration(*kind, *live, object)))
    metadata["generation"] = api::IntAt(object, {"metadata", "generation"}).value_or(0) + 1;

  if (key.resource == api::kNamespaces) {
    const bool deleting = metadata.contains("deletionTimestamp");
    api::Ensure(object, {"status", "phase"}) = deleting ? "Terminating" : "Active";
  }
  if (key.resource == api::kDefinitions) Establish(object);
}

}  // namespace kubefed::registry
