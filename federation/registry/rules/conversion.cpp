#include "federation/registry/rules/conversion.h"

#include <array>

#include "federation/registry/rules/resources.h"

namespace kubefed::registry {
namespace {

using api::Json;

constexpr std::string_view kAutoscalingV1 = "autoscaling/v1";

struct EventField {
  std::string_view core;
  std::string_view grouped;
};
constexpr auto kEventFields = std::to_array<EventField>({{"involvedObject", "regarding"},
                                                         {"message", "note"},
                                                         {"reportingComponent", "reportingController"},
                                                         {"source", "deprecatedSource"},
                                                         {"firstTimestamp", "deprecatedFirstTimestamp"},
                                                         {"lastTimestamp", "deprecatedLastTimestamp"},
                                                         {"count", "deprecatedCount"}});

// Version 1 has one number, where version 2 has an entry in a list of metrics.
struct CpuField {
  std::string_view section;
  std::string_view percentage;
  std::string_view metrics;
  std::string_view value;
};
constexpr auto kCpuFields =
    std::to_array<CpuField>({{"spec", "targetCPUUtilizationPercentage", "metrics", "target"},
                             {"status", "currentCPUUtilizationPercentage", "currentMetrics", "current"}});

void ConvertEvent(Json& event, bool to_core) {
  for (const auto& [core, grouped] : kEventFields) {
    const std::string_view from = to_core ? grouped : core;
    if (Json* found = api::Find(event, {from})) {
      Json value = std::move(*found);
      api::Erase(event, {from});
      api::Ensure(event, {to_core ? core : grouped}) = std::move(value);
    }
  }
}

std::optional<int64_t> CpuPercentage(const Json& metric, const CpuField& field) {
  if (api::StringAt(metric, {"resource", "name"}) != "cpu") return std::nullopt;
  return api::IntAt(metric, {"resource", field.value, "averageUtilization"});
}

void AutoscalerToV1(Json& autoscaler) {
  for (const CpuField& field : kCpuFields) {
    std::optional<int64_t> percentage;
    for (const Json& metric : api::ArrayAt(autoscaler, {field.section, field.metrics})) {
      if (!percentage) percentage = CpuPercentage(metric, field);
    }
    api::Erase(autoscaler, {field.section, field.metrics});
    if (percentage) api::Ensure(autoscaler, {field.section, field.percentage}) = *percentage;
  }
  api::Erase(autoscaler, {"spec", "behavior"});
  api::Erase(autoscaler, {"status", "conditions"});
}

// `previous` is what it was in version 2, or null.
void AutoscalerFromV1(Json& autoscaler, const Json& previous) {
  for (const CpuField& field : kCpuFields) {
    api::JsonArray metrics = api::ArrayAt(previous, {field.section, field.metrics});
    auto cpu =
        std::ranges::find_if(metrics, [&](const Json& one) { return CpuPercentage(one, field).has_value(); });
    if (const auto percentage = api::IntAt(autoscaler, {field.section, field.percentage})) {
      if (cpu == metrics.end()) cpu = metrics.insert(cpu, api::JsonObject{{"type", "Resource"}});
      api::Ensure(*cpu, {"resource", "name"}) = "cpu";
      api::Ensure(*cpu, {"resource", field.value, "averageUtilization"}) = *percentage;
      if (field.section == "spec") api::Ensure(*cpu, {"resource", field.value, "type"}) = "Utilization";
    } else if (cpu != metrics.end()) {
      metrics.erase(cpu);
    }
    api::Erase(autoscaler, {field.section, field.percentage});
    if (!metrics.empty()) api::Ensure(autoscaler, {field.section, field.metrics}) = std::move(metrics);
  }
  for (const api::JsonPath path :
       {api::JsonPath{"spec", "behavior"}, api::JsonPath{"status", "conditions"}}) {
    if (const Json* hidden = api::Find(previous, path)) api::Ensure(autoscaler, path) = *hidden;
  }
}

}  // namespace

Json ReadAs(const api::Object& object, std::string_view api_version) {
  Json json = object.Parse();
  if (object.api_version == api_version) return json;
  json.at("apiVersion") = api_version;
  if (object.key.resource == kEvents) ConvertEvent(json, api_version == "v1");
  if (object.key.resource == kAutoscalers) {
    if (api_version == kAutoscalingV1) AutoscalerToV1(json);
    if (object.api_version == kAutoscalingV1) AutoscalerFromV1(json, nullptr);
  }
  return json;
}

void KeepHiddenFields(const api::Object& stored, Json& updated) {
  if (stored.key.resource != kAutoscalers || stored.api_version == kAutoscalingV1 ||
      api::StringAt(updated, {"apiVersion"}) != kAutoscalingV1)
    return;
  AutoscalerFromV1(updated, stored.Parse());
  updated.at("apiVersion") = stored.api_version;
}

}  // namespace kubefed::registry
