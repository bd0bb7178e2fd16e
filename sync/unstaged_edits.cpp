#include "sync/unstaged_edits.h"

#include "federation/api/json_equal.h"
#include "federation/api/names.h"
#include "sync/kind_rules.h"
#include "sync/sources.h"

namespace kubefed::sync {
namespace {

bool HaveSameSource(const api::Json& a, const api::Json& b) {
  const api::JsonPath path = {"metadata", "annotations", api::kSource};
  return !api::StringAt(a, path).empty() && api::StringAt(a, path) == api::StringAt(b, path);
}

}  // namespace

std::string_view CountField(std::string_view resource) {
  return resource == kAutoscalers ? "maxReplicas" : "replicas";
}

bool IsUnstagedEdit(std::string_view resource, api::Json before, api::Json after) {
  const api::JsonPath count = {"spec", CountField(resource)};
  if (api::IntAt(before, count) && api::IntAt(after, count) > api::IntAt(before, count))
    api::Ensure(before, count) = *api::IntAt(after, count);
  if (HaveSameSource(before, after)) CopyData(after, before);
  return api::Equal(DeclaredPart(std::move(before)), DeclaredPart(std::move(after)));
}

EditionPtr WithUnstagedEdits(const EditionPtr& earlier, const Entry& entry, const History& history) {
  const int64_t raised = CountOf(history.raised_counts, std::to_string(earlier->revision));
  if (raised == 0 && entry.directives.source.empty()) return earlier;
  const api::Json before = earlier->object->Parse();
  api::Json after = before;
  const api::JsonPath count = {"spec", CountField(entry.key.resource)};
  if (api::IntAt(after, count).value_or(raised) < raised) api::Ensure(after, count) = raised;
  if (const api::Json present = entry.object->Parse(); HaveSameSource(after, present))
    CopyData(present, after);
  if (api::Equal(after, before)) return earlier;
  api::Object object = *earlier->object;
  object.bytes = api::Serialize(after);
  return std::make_shared<Edition>(
      Edition{std::make_shared<const api::Object>(std::move(object)), earlier->revision, earlier->overrides});
}

}  // namespace kubefed::sync
