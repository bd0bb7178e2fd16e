#include "federation/server/bodies.h"

#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/api/schema/protobuf.h"

namespace kubefed::server {
namespace {

using registry::Propagation;
using registry::WriteVerb;

constexpr size_t kMaxManagerLength = 128;

std::string_view MediaType(const Request& request) {
  return std::string_view(request.content_type).substr(0, request.content_type.find_first_of("; "));
}

api::StatusError Unsupported(std::string_view accepted) {
  return api::Failure(415, "UnsupportedMediaType",
                      fmt::format("the body of the request was in an unknown format - accepted media types "
                                  "include: {}",
                                  accepted));
}

api::StatusError BadOption(std::string name, std::string_view problem) {
  return api::Invalid("meta.k8s.io", "Options", "", {api::InvalidField(std::move(name), problem)});
}

bool IsDryRun(std::string_view value) {
  if (!value.empty() && value != "All") throw BadOption("dryRun", "must be All");
  return !value.empty();
}

api::FieldValidation ValidationOf(std::string_view value) {
  if (value.empty() || value == "Warn") return api::FieldValidation::kWarn;
  if (value == "Strict") return api::FieldValidation::kStrict;
  if (value == "Ignore") return api::FieldValidation::kIgnore;
  throw BadOption("fieldValidation", "must be Ignore, Warn or Strict");
}

std::optional<Propagation> PropagationOf(std::string_view value) {
  if (value.empty()) return std::nullopt;
  if (value == "Background") return Propagation::kBackground;
  if (value == "Foreground") return Propagation::kForeground;
  if (value == "Orphan") return Propagation::kOrphan;
  throw BadOption("propagationPolicy", "must be Background, Foreground or Orphan");
}

WriteVerb PatchVerb(std::string_view type) {
  if (type == "application/apply-patch+yaml") return WriteVerb::kApply;
  if (type == "application/strategic-merge-patch+json") return WriteVerb::kStrategicPatch;
  if (type == "application/merge-patch+json") return WriteVerb::kMergePatch;
  if (type == "application/json-patch+json") return WriteVerb::kJsonPatch;
  throw Unsupported(
      "application/json-patch+json, application/merge-patch+json, application/strategic-merge-patch+json, "
      "application/apply-patch+yaml");
}

std::string ManagerOf(const Request& request, const Route& route, WriteVerb verb) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::string manager(route.Text("fieldManager"));
  if (manager.size() > kMaxManagerLength || std::ranges::any_of(manager, is_control))
    throw BadOption("fieldManager", "must be at most 128 printable characters");
  if (!manager.empty()) return manager;
  if (verb == WriteVerb::kApply) throw BadOption("fieldManager", "is required for apply patch");
  manager = request.user_agent.substr(0, std::min(request.user_agent.find('/'), kMaxManagerLength));
  std::erase_if(manager, [](unsigned char c) { return c < ' ' || c > '~'; });
  return manager.empty() ? "unknown" : manager;
}

}  // namespace

api::Json ReadBody(const Request& request, api::StructureOptions& notes) {
  const std::string_view type = MediaType(request);
  if (type.empty() || type == "application/json") return api::ParseJson(request.body, &notes.duplicates);
  if (type == "application/yaml") return api::ParseYaml(request.body, &notes.duplicates);
  if (type == api::kProtobufType) return api::DecodeProtobuf(request.body, &notes.unknown);
  throw Unsupported("application/json, application/yaml, application/vnd.kubernetes.protobuf");
}

registry::Write ReadWrite(const Request& request, const Route& route) {
  registry::Write write = {.subresource = route.subresource,
                           .force = route.Flag("force"),
                           .dry_run = IsDryRun(route.Text("dryRun")),
                           .structure = {.validation = ValidationOf(route.Text("fieldValidation"))},
                           .scope = route.scope};
  if (route.verb == "patch") {
    write.verb = PatchVerb(MediaType(request));
    if (write.verb != WriteVerb::kApply && route.query.contains("force"))
      throw BadOption("force", "may not be specified for non-apply patch");
    const auto parse = write.verb == WriteVerb::kApply ? api::ParseYaml : api::ParseJson;
    write.body = parse(request.body, &write.structure.duplicates);
  } else {
    write.verb = route.verb == "create" ? WriteVerb::kCreate : WriteVerb::kUpdate;
    write.body = ReadBody(request, write.structure);
  }
  write.manager = ManagerOf(request, route, write.verb);
  return write;
}

registry::Deletion ReadDeletion(const Request& request, const Route& route) {
  api::StructureOptions notes;
  const api::Json options = request.body.empty() ? api::JsonObject() : ReadBody(request, notes);
  if (!options.is_object()) throw api::BadRequest("the body of a delete must be DeleteOptions");
  // To overlook a mistyped option would be to delete more than was meant.
  const auto typed = [&](api::JsonPath path, boost::json::kind wanted) {
    const api::Json* value = api::Find(options, path);
    if (!value || value->is_null()) return api::Json();
    if (value->kind() == wanted) return *value;
    throw api::BadRequest(fmt::format("{} in DeleteOptions has the wrong type", *std::rbegin(path)));
  };
  using enum boost::json::kind;
  std::ignore = typed({"preconditions"}, object);
  registry::Deletion deletion = {
      .policy = PropagationOf(api::StringAt(typed({"propagationPolicy"}, string), {})),
      .uid = std::string(api::StringAt(typed({"preconditions", "uid"}, string), {})),
      .resource_version = std::string(api::StringAt(typed({"preconditions", "resourceVersion"}, string), {})),
      .dry_run = IsDryRun(route.Text("dryRun")),
      .scope = route.scope};
  const api::Json dry_runs = typed({"dryRun"}, array);
  for (const api::Json& value : api::ArrayAt(dry_runs, {}))
    deletion.dry_run |= IsDryRun(value.is_string() ? api::StringAt(value, {}) : "?");
  if (!deletion.policy) deletion.policy = PropagationOf(route.Text("propagationPolicy"));

  api::Json orphan = typed({"orphanDependents"}, bool_);
  if (orphan.is_null() && route.query.contains("orphanDependents")) orphan = route.Flag("orphanDependents");
  if (orphan.is_null()) return deletion;
  if (deletion.policy) throw BadOption("propagationPolicy", "may not be set together with orphanDependents");
  deletion.policy = orphan.get_bool() ? Propagation::kOrphan : Propagation::kBackground;
  return deletion;
}

}  // namespace kubefed::server
