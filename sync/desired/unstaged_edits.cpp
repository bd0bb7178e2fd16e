#include "sync/desired/unstaged_edits.h"

#include "federation/api/json/json_equal.h"
#include "federation/api/schema/names.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

bool HaveSameSource(const api::Json& a, const api::Json& b) {
  const api::JsonPath path = {"metadata", "annotations", api::kSource};
  return !api::StringAt(a, path).empty() && api::StringAt(a, path) == api::StringAt(b, path);
}

}  // namespace

std::string_view CountField(std::string_view resource) {
  // A Job's count cannot be edited.
  const Divisible* kind = resource == kJobs ? nullptr : FindDivisible(resource);
  return kind ? kind->field : "replicas";
}

bool IsUnstagedEdit(std::string_view resource, api::Json before, api::Json after) {
  const api::JsonPath count = {"spec", CountField(resource)};
  if (api::IntAt(before, count) && api::IntAt(after, count) > api::IntAt(before, count))
    api::Ensure(before, count) = *api::IntAt(after, count);
  if (HaveSameSource(before, after)) CopyData(after, before);
  return api::Equal(DeclaredPart(std::move(before)), DeclaredPart(std::move(after)));
}

SpecRevisionPtr WithUnstagedEdits(const SpecRevisionPtr& earlier, const DesiredObject& desired,
                                  const Schedule& schedule) {
  const int64_t raised = CountOf(schedule.raised_counts, std::to_string(earlier->revision));
  if (raised == 0 && desired.policy.source.empty()) return earlier;
  const api::Json before = earlier->object->Parse();
  api::Json after = before;
  const api::JsonPath count = {"spec", CountField(desired.key.resource)};
  if (api::IntAt(after, count).value_or(raised) < raised) api::Ensure(after, count) = raised;
  if (const api::Json present = desired.object->Parse(); HaveSameSource(after, present))
    CopyData(present, after);
  if (api::Equal(after, before)) return earlier;
  api::Object object = *earlier->object;
  object.bytes = api::Serialize(after);
  return std::make_shared<SpecRevision>(SpecRevision{std::make_shared<const api::Object>(std::move(object)),
                                                     earlier->revision, earlier->overrides});
}

}  // namespace kubefed::sync
