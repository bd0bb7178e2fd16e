#include "sync/kinds/status_aggregation.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::sync {
namespace {

using api::ArrayAt;
using api::Ensure;
using api::Json;
using api::JsonObject;
using api::StringAt;

// Lower is less advanced. A failure comes first, so that it is what users read.
auto Progress(const ClusterStatus& member) {
  const StatusReport* report = member.report.get();
  const bool failed = member.delivered && report && report->health == Health::kFailed;
  const bool healthy = member.delivered && report && report->health == Health::kHealthy;
  const double available = report && report->desired > 0
                               ? static_cast<double>(report->available) / static_cast<double>(report->desired)
                               : 1;
  return std::tuple(!failed, healthy, report != nullptr, member.delivered, available,
                    report && report->status.size() > 2);
}

}  // namespace

StatusAggregation::StatusAggregation(const Json& hub_object, const FleetStatus& all, const std::string& now)
    : object(hub_object), fleet(all), now_(now) {
  for (const ClusterStatus& member : fleet.members) {
    statuses.push_back(member.report ? api::ParseJson(member.report->status) : JsonObject());
    observed = observed && member.delivered && member.report && member.report->current;
  }
  if (fleet.members.empty()) {
    blocked_reason = "no cluster that is running is selected";
    observed = false;
    return;
  }
  const auto last = std::ranges::min_element(fleet.members, {}, Progress);
  least = last - fleet.members.begin();
  failed = !std::get<0>(Progress(*last));
  blocked_reason = std::get<1>(Progress(*last))
                       ? fleet.blocked_reason
                       : fmt::format("{}: {}", last->cluster,
                                     last->delivered && last->report ? last->report->reason : last->reason);
}

const Json& StatusAggregation::Least() const {
  static const Json kNone = JsonObject();
  return statuses.empty() ? kNone : statuses[least];
}

Json StatusAggregation::Sums(Fields fields) const {
  Json sums = JsonObject();
  for (const std::string_view field : fields) {
    int64_t sum = 0;
    for (const Json& status : statuses) sum += CountAt(status, field);
    Ensure(sums, {field}) = sum;
  }
  return sums;
}

void StatusAggregation::SetLatest(Json& status, std::string_view field, bool earliest) const {
  std::set<std::string_view> times;
  for (const Json& each : statuses) times.insert(StringAt(each, {field}));
  times.erase("");
  if (!times.empty()) Ensure(status, {field}) = earliest ? *times.begin() : *times.rbegin();
}

void StatusAggregation::SetObservedGeneration(Json& status, bool looks_done) const {
  const int64_t generation = api::IntAt(object, {"metadata", "generation"}).value_or(0);
  int64_t value =
      observed || failed ? generation : api::IntAt(object, {"status", "observedGeneration"}).value_or(0);
  if (looks_done && !Done() && !failed) value = std::min(value, generation - 1);
  Ensure(status, {"observedGeneration"}) = std::max<int64_t>(value, 0);
}

Json StatusAggregation::Condition(std::string_view type, bool holds, std::string_view reason) const {
  const std::string_view value = holds ? "True" : "False";
  const Json* status = api::Find(object, {"status"});
  const Json* before = status ? FindCondition(*status, type) : nullptr;
  const std::string_view since =
      before && StringAt(*before, {"status"}) == value ? StringAt(*before, {"lastTransitionTime"}) : "";
  return JsonObject{
      {"type", type},
      {"status", value},
      {"reason", reason},
      {"lastTransitionTime", since.empty() ? now_ : since},
      {"message", Done() ? "every selected cluster has this revision and is healthy" : blocked_reason}};
}

int64_t CountAt(const Json& status, std::string_view field) {
  return api::IntAt(status, {field}).value_or(0);
}

api::JsonArray UnionAt(const StatusAggregation& all, api::JsonPath path) {
  std::map<std::string, const Json*> items;
  for (const Json& status : all.statuses) {
    for (const Json& item : ArrayAt(status, path)) items.emplace(api::Serialize(item), &item);
  }
  api::JsonArray list;
  for (const auto& [text, item] : items) list.push_back(*item);
  return list;
}

Json AggregateByPhase(const StatusAggregation& all) {
  const bool heard =
      !all.statuses.empty() && all.fleet.members[all.least].delivered && api::Find(all.Least(), {"phase"});
  return heard ? all.Least() : JsonObject{{"phase", "Pending"}};
}

Json AggregateStatus(std::string_view resource, const Json& object, const FleetStatus& fleet,
                     const std::string& now) {
  const Json status = RulesFor(resource).aggregate_status(StatusAggregation(object, fleet, now));
  return status.is_object() && !api::Equal(status.get_object(), api::ObjectAt(object, {"status"})) ? status
                                                                                                   : Json();
}

}  // namespace kubefed::sync
