#include "federation/registry/rules/validation.h"

#include <cctype>
#include <set>

#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/structure.h"
#include "federation/registry/rules/resources.h"
#include "selectors/syntax.h"

namespace kubefed::registry {
namespace {

using api::Json;
using Causes = std::vector<api::Cause>;

constexpr size_t kMaxNameLength = 253;
constexpr size_t kMaxAnnotationBytes = size_t{256} * 1024;
constexpr size_t kMaxDataBytes = size_t{1024} * 1024;
constexpr size_t kMaxCauses = 100;

api::Cause Required(std::string field) { return {"FieldValueRequired", "Required value", std::move(field)}; }

api::Cause Refused(std::string field, std::string_view why) {
  return {"FieldValueForbidden", fmt::format("Forbidden: {}", why), std::move(field)};
}

api::Cause TooLong(std::string field, size_t limit) {
  return {"FieldValueTooLong", fmt::format("Too long: may not be more than {} bytes", limit),
          std::move(field)};
}

api::Cause BadValue(std::string field, std::string_view value, std::string_view rule) {
  return api::InvalidField(std::move(field), fmt::format(R"("{}": {})", value, rule));
}

bool Changed(const Json& live, const Json& object, api::JsonPath path) {
  const Json* before = api::Find(live, path);
  const Json* after = api::Find(object, path);
  return before && after ? !api::Equal(*before, *after) : before != after;
}

// The rule that the name breaks, if any.
std::string_view BrokenNameRule(const api::Kind& kind, const api::Key& key) {
  const std::string& name = key.name;
  if (IsOneOf(key.resource, {api::kNamespaces, api::kClusters, "services", "statefulsets.apps"})) {
    if (!selectors::IsDnsLabel(name))
      return "must be a DNS label: at most 63 lower-case letters, digits and '-', with no '-' at either end";
    return key.resource == "services" && name.front() < 'a' ? "must start with a letter" : "";
  }
  const bool free_form =
      IsRole(key) || IsBinding(key) ||
      (!kind.custom && IsOneOf(kind.plural, {kEvents, "apiservices", "certificatesigningrequests",
                                             "clustertrustbundles", "ipaddresses"}));
  if (free_form) {
    // Bytes that are not UTF-8 would be stored as something else.
    const bool is_text = api::ParseJson(api::Serialize(Json(name))) == Json(name);
    const bool fits =
        is_text && name.size() <= kMaxNameLength && !IsOneOf(name, {".", ".."}) &&
        std::ranges::none_of(name, [](unsigned char c) { return c < ' ' || c == '/' || c == '%'; });
    return fits ? "" : "must be at most 253 characters without '/' or '%', and not '.' or '..'";
  }
  return selectors::IsDnsSubdomain(name)
             ? ""
             : "must be a DNS subdomain: at most 253 lower-case letters, digits, '-' and '.', with a letter "
               "or digit at each end";
}

void CheckLabelsAndAnnotations(const Json& object, Causes& causes) {
  constexpr std::string_view kKeyRule =
      "a key is at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, after an "
      "optional DNS subdomain and '/'";
  for (const auto& [name, value] : api::ObjectAt(object, {"metadata", "labels"})) {
    if (!selectors::IsLabelKey(name)) causes.push_back(BadValue("metadata.labels", name, kKeyRule));
    if (!selectors::IsLabelValue(api::StringAt(value, {}))) {
      causes.push_back(BadValue("metadata.labels", api::StringAt(value, {}),
                                "a value is at most 63 letters, digits, '-', '_' and '.', with a letter or "
                                "digit at each end"));
    }
  }
  size_t bytes = 0;
  for (const auto& [name, value] : api::ObjectAt(object, {"metadata", "annotations"})) {
    // Unlike a label's, an annotation's prefix may have capitals.
    std::string lower(name);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (!selectors::IsLabelKey(lower)) causes.push_back(BadValue("metadata.annotations", name, kKeyRule));
    bytes += name.size() + api::StringAt(value, {}).size();
  }
  if (bytes > kMaxAnnotationBytes) causes.push_back(TooLong("metadata.annotations", kMaxAnnotationBytes));
}

void CheckFinalizers(const Json* live, const Json& object, Causes& causes) {
  const bool deleting = live && api::Find(*live, {"metadata", "deletionTimestamp"});
  std::set<std::string_view> held;
  if (deleting) {
    for (const Json& name : api::ArrayAt(*live, {"metadata", "finalizers"}))
      held.insert(api::StringAt(name, {}));
  }
  for (const Json& finalizer : api::ArrayAt(object, {"metadata", "finalizers"})) {
    const std::string_view name = api::StringAt(finalizer, {});
    if (!selectors::IsLabelKey(name))
      causes.push_back(BadValue("metadata.finalizers", name, "must be a name such as example.com/cleanup"));
    if (deleting && !held.contains(name))
      causes.push_back(
          Refused("metadata.finalizers", "no new finalizers can be added if the object is being deleted"));
  }
}

void CheckOwners(const Json& object, Causes& causes) {
  for (const Json& owner : api::ArrayAt(object, {"metadata", "ownerReferences"})) {
    for (const std::string_view field : {"apiVersion", "kind", "name", "uid"}) {
      if (api::StringAt(owner, {field}).empty())
        causes.push_back(
            BadValue(fmt::format("metadata.ownerReferences.{}", field), "", "must not be empty"));
    }
  }
}

bool IsDataKey(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameLength && name != "." && !name.starts_with("..") &&
         std::ranges::all_of(
             name, [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; });
}

size_t DecodedSize(std::string_view base64) { return (base64.find_last_not_of('=') + 1) * 3 / 4; }

// Of a Secret or a ConfigMap.
void CheckData(const api::Key& key, const Json* live, const Json& object, Causes& causes) {
  constexpr std::string_view kFrozen = "field is immutable when `immutable` is set";
  const bool frozen = live && api::BoolAt(*live, {"immutable"});
  if (frozen && !api::BoolAt(object, {"immutable"})) causes.push_back(Refused("immutable", kFrozen));
  size_t bytes = 0;
  for (const std::string_view field : {"data", "binaryData"}) {
    if (frozen && api::ObjectAt(*live, {field}) != api::ObjectAt(object, {field}))
      causes.push_back(Refused(std::string(field), kFrozen));
    for (const auto& [name, value] : api::ObjectAt(object, {field})) {
      const auto refuse = [&, name = name](std::string_view rule) {
        causes.push_back(BadValue(fmt::format("{}[{}]", field, std::string_view(name)), name, rule));
      };
      if (!IsDataKey(name)) refuse("a key is at most 253 letters, digits, '-', '_' and '.'");
      if (field == "data" && api::Find(object, {"binaryData", name})) refuse("is also a key of binaryData");
      const std::string_view text = api::StringAt(value, {});
      bytes += key.resource == api::kSecrets || field == "binaryData" ? DecodedSize(text) : text.size();
    }
  }
  if (bytes > kMaxDataBytes) causes.push_back(TooLong("data", kMaxDataBytes));
}

void CheckSecretType(const Json* live, const Json& secret, Causes& causes) {
  static constexpr auto kRequiredKeys = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"kubernetes.io/tls", "tls.crt"},
       {"kubernetes.io/tls", "tls.key"},
       {"kubernetes.io/dockercfg", ".dockercfg"},
       {"kubernetes.io/dockerconfigjson", ".dockerconfigjson"},
       {"kubernetes.io/ssh-auth", "ssh-privatekey"}});
  const std::string_view type = api::StringAt(secret, {"type"});
  if (live && Changed(*live, secret, {"type"}))
    causes.push_back(BadValue("type", type, "field is immutable"));
  // Its keys come from a member.
  if (api::Find(secret, {"metadata", "annotations", api::kSource})) return;
  for (const auto& [needy, name] : kRequiredKeys) {
    if (type == needy && !api::Find(secret, {"data", name}))
      causes.push_back(Required(fmt::format("data[{}]", name)));
  }
}

void CheckCluster(const Json& cluster, Causes& causes) {
  const api::JsonArray& addresses = api::ArrayAt(cluster, {"spec", "serverAddressByClientCIDRs"});
  if (addresses.empty()) causes.push_back(Required("spec.serverAddressByClientCIDRs"));
  for (size_t i = 0; i < addresses.size(); ++i) {
    const auto url = boost::urls::parse_absolute_uri(api::StringAt(addresses[i], {"serverAddress"}));
    if (url && url->scheme() == "https" && !url->encoded_host().empty() && !url->has_userinfo() &&
        !url->has_query())
      continue;
    // Not quoted: it may hold a password.
    causes.push_back(api::InvalidField(fmt::format("spec.serverAddressByClientCIDRs[{}].serverAddress", i),
                                       "must be https://HOST[:PORT][/PATH]"));
  }
  const std::string_view secret = api::StringAt(cluster, {"spec", "secretRef", "name"});
  if (!secret.empty() && !selectors::IsDnsSubdomain(secret))
    causes.push_back(BadValue("spec.secretRef.name", secret, "must be the name of a Secret"));
  for (const Json& ns : api::ArrayAt(cluster, {"spec", "namespaces"})) {
    if (!selectors::IsDnsLabel(api::StringAt(ns, {})))
      causes.push_back(BadValue("spec.namespaces", api::StringAt(ns, {}), "must be the name of a Namespace"));
  }
}

void CheckDefinition(const Json* live, const Json& definition, Causes& causes) {
  std::ranges::move(api::CheckDefinition(definition), std::back_inserter(causes));
  if (!live) return;
  if (Changed(*live, definition, {"spec", "scope"}))
    causes.push_back(api::InvalidField("spec.scope", "field is immutable"));
  if (Changed(*live, definition, {"spec", "names", "kind"}))
    causes.push_back(api::InvalidField("spec.names.kind", "field is immutable"));
}

void CheckBinding(const api::Key& key, const Json* live, const Json& binding, Causes& causes) {
  const std::string_view kind = api::StringAt(binding, {"roleRef", "kind"});
  if (kind != "ClusterRole" && (kind != "Role" || key.ns.empty()))
    causes.push_back(BadValue("roleRef.kind", kind, "must be ClusterRole, or Role in a RoleBinding"));
  if (api::StringAt(binding, {"roleRef", "name"}).empty()) causes.push_back(Required("roleRef.name"));
  if (live && (Changed(*live, binding, {"roleRef", "kind"}) || Changed(*live, binding, {"roleRef", "name"})))
    causes.push_back(api::InvalidField("roleRef", "cannot change roleRef"));
}

}  // namespace

void Validate(const api::Kind& kind, const api::Key& key, const Json* live, const Json& object) {
  Causes causes;
  if (key.name.empty()) {
    causes.push_back(
        {"FieldValueRequired", "Required value: name or generateName is required", "metadata.name"});
  } else if (const std::string_view rule = BrokenNameRule(kind, key); !rule.empty()) {
    causes.push_back(BadValue("metadata.name", key.name, rule));
  }
  CheckLabelsAndAnnotations(object, causes);
  CheckFinalizers(live, object, causes);
  CheckOwners(object, causes);
  if (IsOneOf(key.resource, {api::kSecrets, "configmaps"})) CheckData(key, live, object, causes);
  if (key.resource == api::kSecrets) CheckSecretType(live, object, causes);
  if (key.resource == api::kClusters) CheckCluster(object, causes);
  if (key.resource == api::kDefinitions) CheckDefinition(live, object, causes);
  if (IsBinding(key)) CheckBinding(key, live, object, causes);
  if (kind.scale && !kind.custom && api::IntAt(object, {"spec", "replicas"}).value_or(0) < 0)
    causes.push_back(api::InvalidField("spec.replicas", "must be greater than or equal to 0"));
  if (causes.empty()) return;
  causes.resize(std::min(causes.size(), kMaxCauses));
  throw api::Invalid(kind.group, kind.name, key.name, std::move(causes));
}

}  // namespace kubefed::registry
