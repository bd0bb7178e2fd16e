#include "federation/registry/rules/deletion.h"

#include <fmt/core.h>

#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

using api::Json;

constexpr std::string_view kOrphanFinalizer = "orphan";
constexpr std::string_view kForegroundFinalizer = "foregroundDeletion";

const api::JsonArray& Finalizers(const Json& object) {
  return api::ArrayAt(object, {"metadata", "finalizers"});
}

bool HasFinalizer(const Json& object, std::string_view name) {
  return std::ranges::count(Finalizers(object), Json(name)) > 0;
}

void RecordPolicy(Json& object, Propagation policy) {
  api::JsonArray finalizers;
  for (const Json& name : Finalizers(object)) {
    if (!IsOneOf(api::StringAt(name, {}), {kOrphanFinalizer, kForegroundFinalizer}))
      finalizers.push_back(name);
  }
  if (policy == Propagation::kOrphan) finalizers.emplace_back(kOrphanFinalizer);
  if (policy == Propagation::kForeground) finalizers.emplace_back(kForegroundFinalizer);
  api::Erase(object, {"metadata", "finalizers"});
  if (!finalizers.empty()) api::Ensure(object, {"metadata", "finalizers"}) = std::move(finalizers);
}

}  // namespace

void MarkDeleted(const Deletion& deletion, Json& object, const std::string& now) {
  const auto require = [&](std::string_view field, const std::string& wanted) {
    const std::string_view actual = api::StringAt(object, {"metadata", field});
    if (wanted.empty() || wanted == actual) return;
    throw Conflict(deletion.key,
                   fmt::format("Precondition failed: the {} is {}, not {}", field, actual, wanted));
  };
  require("uid", deletion.uid);
  require("resourceVersion", deletion.resource_version);

  if (deletion.policy && *deletion.policy != PolicyOf(object)) RecordPolicy(object, *deletion.policy);
  if (api::Find(object, {"metadata", "deletionTimestamp"})) return;
  api::Ensure(object, {"metadata", "deletionTimestamp"}) = now;
  api::Ensure(object, {"metadata", "deletionGracePeriodSeconds"}) = 0;
  if (const auto generation = api::IntAt(object, {"metadata", "generation"}))
    api::Ensure(object, {"metadata", "generation"}) = *generation + 1;
  if (deletion.key.resource == api::kNamespaces) api::Ensure(object, {"status", "phase"}) = "Terminating";
}

Propagation PolicyOf(const Json& object) {
  if (HasFinalizer(object, kOrphanFinalizer)) return Propagation::kOrphan;
  return HasFinalizer(object, kForegroundFinalizer) ? Propagation::kForeground : Propagation::kBackground;
}

void KeepOrphanPolicy(const Json& live, Json& object) {
  if (api::Find(live, {"metadata", "deletionTimestamp"}) && HasFinalizer(live, kOrphanFinalizer) &&
      !HasFinalizer(object, kOrphanFinalizer))
    RecordPolicy(object, Propagation::kOrphan);
}

bool IsReleased(const Json& object) {
  return api::Find(object, {"metadata", "deletionTimestamp"}) &&
         std::ranges::all_of(Finalizers(object),
                             [](const Json& name) { return api::StringAt(name, {}) == kOrphanFinalizer; });
}

}  // namespace kubefed::registry
