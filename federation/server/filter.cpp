#include "federation/server/filter.h"

#include <fmt/core.h>

#include "federation/registry/rules/conversion.h"
#include "federation/registry/rules/resources.h"

namespace kubefed::server {
namespace {

using registry::IsOneOf;

constexpr std::string_view kName = "metadata.name";
constexpr std::string_view kNamespace = "metadata.namespace";

bool IsSelectable(const api::Kind& kind, std::string_view field) {
  // A custom kind's selectableFields are among these.
  if (kind.custom) return field.starts_with("spec.") || field.starts_with("status.");
  if (kind.plural == registry::kEvents) {
    return field.starts_with(kind.group.empty() ? "involvedObject." : "regarding.") ||
           IsOneOf(field, {"reason", "reportingComponent", "reportingController", "source", "type"});
  }
  static const std::multimap<std::string_view, std::string_view> kFields = {
      {"certificatesigningrequests", "spec.signerName"},
      {"jobs", "status.successful"},
      {"namespaces", "status.phase"},
      {"nodes", "spec.unschedulable"},
      {"pods", "spec.nodeName"},
      {"pods", "spec.restartPolicy"},
      {"pods", "spec.schedulerName"},
      {"pods", "spec.serviceAccountName"},
      {"pods", "status.phase"},
      {"pods", "status.podIP"},
      {"replicasets", "status.replicas"},
      {"replicationcontrollers", "status.replicas"},
      {"secrets", "type"},
      {"services", "spec.clusterIP"},
      {"services", "spec.type"}};
  const auto [first, last] = kFields.equal_range(kind.plural);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second == field; });
}

std::string FieldValue(const api::Json& object, std::string_view field) {
  // These two are not named after their paths.
  if (field == "source") field = "source.component";
  if (field == "status.successful") field = "status.succeeded";
  const api::Json* at = &object;
  for (size_t start = 0; at && start <= field.size();) {
    const size_t end = std::min(field.find('.', start), field.size());
    at = api::Find(*at, {field.substr(start, end - start)});
    start = end + 1;
  }
  if (!at) return "";
  return at->is_string() ? std::string(at->get_string()) : api::Serialize(*at);
}

}  // namespace

Filter::Filter(const Route& route, const api::Kind& kind, const auth::User& user)
    : first_{.resource = registry::StoredResource(kind), .ns = route.ns},
      api_version_(kind.ApiVersion()),
      sees_credentials_(user.IsMaster()) {
  try {
    labels_ = selectors::ParseLabelSelector(route.Text("labelSelector"));
    fields_ = selectors::ParseFieldSelector(route.Text("fieldSelector"));
  } catch (const selectors::SyntaxError& error) {
    throw api::BadRequest(error.what());
  }
  for (const selectors::Requirement& field : fields_.requirements) {
    if (!IsOneOf(field.key, {kName, kNamespace}) && !IsSelectable(kind, field.key))
      throw api::BadRequest(fmt::format("field label not supported: {}", field.key));
    if (field.key == kName && field.op == selectors::Operator::kEquals) first_.name = field.values.at(0);
  }
}

bool Filter::Matches(const api::Object& object) const {
  if (!first_.ns.empty() && object.key.ns != first_.ns) return false;
  if (Named() && object.key.name != first_.name) return false;
  if (!sees_credentials_ && registry::IsMemberCredential(object.key)) return false;
  if (!labels_.Matches(object.labels)) return false;
  api::Json parsed;
  return std::ranges::all_of(fields_.requirements, [&](const selectors::Requirement& field) {
    if (field.key == kName) return field.Matches({{field.key, object.key.name}});
    if (field.key == kNamespace) return field.Matches({{field.key, object.key.ns}});
    if (parsed.is_null()) parsed = registry::ReadAs(object, api_version_);
    return field.Matches({{field.key, FieldValue(parsed, field.key)}});
  });
}

}  // namespace kubefed::server
