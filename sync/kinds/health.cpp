#include "sync/kinds/health.h"

#include <algorithm>
#include <map>

#include "federation/api/schema/kind.h"
#include "federation/base/log.h"
#include "sync/kinds/health_check.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::Json;
using api::StringAt;

constexpr size_t kLongestStatus = size_t{64} * 1024;

// One status is kept for each member, and the hub's object has a size limit too. The largest fields go, such
// as an inventory, so that the conditions and counts which tools wait on stay.
Json Abridged(const api::JsonObject& status) {
  std::multimap<size_t, std::string_view> by_size;
  for (const auto& field : status)
    by_size.emplace(field.key().size() + api::Serialize(field.value()).size() + 4, field.key());
  api::JsonObject kept;
  size_t total = 0;
  for (const auto& [size, name] : by_size) {
    total += size;
    if (total < kLongestStatus) kept[name] = status.at(name);
  }
  return kept;
}

}  // namespace

bool HasStatus(std::string_view resource) { return RulesFor(resource).assess_health != nullptr; }

bool IsCustom(std::string_view resource) { return RulesFor(resource).custom; }

StatusReport AssessHealth(std::string_view resource, const Json& copy) {
  Json status = api::ObjectAt(copy, {"status"});
  StatusReport report;
  RulesFor(resource).assess_health({copy, status, report});
  report.reason = base::Shortened(std::move(report.reason));
  report.status = api::Serialize(status);
  if (report.status.size() > kLongestStatus) report.status = api::Serialize(Abridged(status.get_object()));
  return report;
}

const Json* FindCondition(const Json& status, std::string_view type) {
  const api::JsonArray& conditions = api::ArrayAt(status, {"conditions"});
  const auto* found = std::ranges::find(conditions, type,
                                        [](const Json& condition) { return StringAt(condition, {"type"}); });
  return found == conditions.end() ? nullptr : found;
}

}  // namespace kubefed::sync
