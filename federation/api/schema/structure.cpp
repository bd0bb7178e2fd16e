#include "federation/api/schema/structure.h"

#include <fmt/format.h>

#include "federation/api/json/json_text.h"
#include "federation/api/schema/inspection.h"

namespace kubefed::api {
namespace {

StatusError Undecodable(const Kind& kind, bool patched, std::string_view problem) {
  if (patched) return Invalid(kind.group, kind.name, "", {InvalidField("patch", problem)});
  return BadRequest(fmt::format(R"({0} in version "{1}" cannot be handled as a {0}: {2})", kind.name,
                                kind.version, problem));
}

// managedFields mirror the object a few levels down, so they get that much more.
bool TooDeep(const Json& object) {
  constexpr size_t kMirrorDepth = 5;
  for (const auto& entry : ObjectAt(object, {})) {
    if (Nesting(entry.value()) >= kMaxNesting + (entry.key() == "metadata" ? kMirrorDepth : 0)) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> CheckStructure(const Kind& kind, Json& object, const StructureOptions& options) {
  if (!object.is_object()) throw Undecodable(kind, options.patched, "it is not an object");
  if (TooDeep(object)) throw BadRequest(fmt::format("the object is nested more than {} deep", kMaxNesting));
  Findings findings = Inspect(kind.schema->Root(), object, options.before);

  std::vector<std::string> problems;
  problems.reserve(findings.undecodable.size());
  for (const Cause& cause : findings.undecodable) problems.push_back(cause.field + ": " + cause.message);
  if (!problems.empty()) throw Undecodable(kind, options.patched, fmt::to_string(fmt::join(problems, ", ")));

  if (options.validation != FieldValidation::kIgnore) {
    std::ranges::sort(findings.unknown);
    findings.unknown.insert(findings.unknown.end(), options.unknown.begin(), options.unknown.end());
    for (const std::string& path : options.duplicates)
      problems.push_back("duplicate field " + Serialize(Json(path)));
    for (const std::string& path : findings.unknown)
      problems.push_back("unknown field " + Serialize(Json(path)));
  }
  if (options.validation == FieldValidation::kStrict && !problems.empty())
    throw Undecodable(kind, options.patched,
                      fmt::format("strict decoding error: {}", fmt::join(problems, ", ")));

  if (!findings.invalid.empty()) {
    throw Invalid(kind.group, kind.name, std::string(StringAt(object, {"metadata", "name"})),
                  std::move(findings.invalid));
  }
  return problems;
}

}  // namespace kubefed::api
