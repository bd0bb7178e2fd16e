#include "federation/server/tables/table_columns.h"

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/format.h>

#include "federation/api/cluster.h"
#include "federation/api/schema/names.h"
#include "federation/server/tables/json_path.h"

namespace kubefed::server {
namespace {

using api::Json;
using api::StringAt;
using base::WallTime;
using Cell = decltype(Column::cell);
using Strings = std::vector<std::string>;

constexpr int kWide = 1;
constexpr std::string_view kNone = "<none>";

std::string AsText(const Json& value) {
  return value.is_string() ? std::string(value.get_string()) : api::Serialize(value);
}

std::string Joined(const Strings& parts, std::string_view fallback) {
  return parts.empty() ? std::string(fallback) : fmt::to_string(fmt::join(parts, ","));
}

// A list stands for its items, and a map for `key=value` each.
Strings TextsAt(const Json& object, std::string_view path) {
  Strings texts;
  for (const Json* value : SelectPath(object, path)) {
    for (const Json& item : api::ArrayAt(*value, {})) texts.push_back(AsText(item));
    for (const auto& [key, text] : api::StringMapAt(*value, {}))
      texts.push_back(fmt::format("{}={}", key, text));
    if (value->is_primitive()) texts.push_back(AsText(*value));
  }
  return texts;
}

std::string TextAt(const Json& object, std::string_view path, std::string_view fallback = "") {
  return Joined(TextsAt(object, path), fallback);
}

Json AgeOf(std::string_view time, WallTime now) {
  const auto then = base::ParseTime(time);
  return then ? Json(FormatAge(now - *then)) : Json("<unknown>");
}

// The makers of cells keep their arguments, which are literals.

Cell Text(std::string_view path, std::string_view fallback = "") {
  return [=](const Json& object, WallTime) { return Json(TextAt(object, path, fallback)); };
}
Cell Computed(std::string (*compute)(const Json&)) {
  return [=](const Json& object, WallTime) { return Json(compute(object)); };
}
Column Number(const char* name, std::string_view path, int priority = 0) {
  const auto cell = [=](const Json& object, WallTime) {
    const auto found = SelectPath(object, path);
    return found.empty() ? Json(0) : *found.front();
  };
  return {name, cell, priority, "integer"};
}
Column Count(const char* name, std::string_view path, std::string_view more = "") {
  const auto cell = [=](const Json& object, WallTime) {
    return Json(std::ssize(SelectPath(object, path)) +
                (more.empty() ? 0 : std::ssize(SelectPath(object, more))));
  };
  return {name, cell, 0, "integer"};
}
Cell Ratio(std::string_view part, std::string_view whole) {
  return [=](const Json& object, WallTime) {
    return Json(TextAt(object, part, "0") + "/" + TextAt(object, whole, "1"));
  };
}
// The age of the first of these that is set.
Cell Since(std::vector<std::string_view> paths) {
  return [paths = std::move(paths)](const Json& object, WallTime now) {
    for (const std::string_view path : paths) {
      if (const std::string time = TextAt(object, path); !time.empty()) return AgeOf(time, now);
    }
    return Json(kNone);
  };
}
Cell Reference(std::string_view field, std::string_view inner = "") {
  return [=](const Json& object, WallTime) {
    const Json target =
        inner.empty() ? api::ObjectAt(object, {field}) : api::ObjectAt(object, {field, inner});
    return Json(fmt::format("{}/{}", StringAt(target, {"kind"}), StringAt(target, {"name"})));
  };
}

std::string Addresses(const Json& object) {
  Strings addresses;
  for (const Json& entry : api::ArrayAt(object, {"status", "loadBalancer", "ingress"}))
    addresses.push_back(TextAt(entry, ".ip", StringAt(entry, {"hostname"})));
  return Joined(addresses, "");
}

std::string IngressPorts(const Json& ingress) {
  return api::ArrayAt(ingress, {"spec", "tls"}).empty() ? "80" : "80, 443";
}

std::string ExternalAddress(const Json& service) {
  const std::string_view type = StringAt(service, {"spec", "type"});
  if (type == "ExternalName") return TextAt(service, ".spec.externalName");
  Strings addresses = TextsAt(service, ".spec.externalIPs");
  if (const std::string assigned = Addresses(service); !assigned.empty())
    addresses.insert(addresses.begin(), assigned);
  return Joined(addresses, type == "LoadBalancer" ? "<pending>" : kNone);
}

std::string ServicePorts(const Json& service) {
  Strings ports;
  for (const Json& port : api::ArrayAt(service, {"spec", "ports"})) {
    const int64_t node = api::IntAt(port, {"nodePort"}).value_or(0);
    ports.push_back(fmt::format("{}{}/{}", TextAt(port, ".port"), node > 0 ? fmt::format(":{}", node) : "",
                                TextAt(port, ".protocol", "TCP")));
  }
  return Joined(ports, kNone);
}

std::string JobStatus(const Json& job) {
  for (const char* type : {"Complete", "Failed", "Suspended"}) {
    if (TextAt(job, fmt::format(".status.conditions[?(@.type=={})].status", type)) == "True") return type;
  }
  return "Running";
}

Json JobDuration(const Json& job, WallTime now) {
  const std::string_view start = StringAt(job, {"status", "startTime"});
  const WallTime end = base::ParseTime(StringAt(job, {"status", "completionTime"})).value_or(now);
  return start.empty() ? Json("") : AgeOf(start, end);
}

std::string CronSuspended(const Json& job) {
  return api::BoolAt(job, {"spec", "suspend"}) ? "True" : "False";
}

std::string PodReady(const Json& pod) {
  return fmt::format("{}/{}", SelectPath(pod, ".status.containerStatuses[?(@.ready==true)]").size(),
                     api::ArrayAt(pod, {"spec", "containers"}).size());
}

std::string AccessModes(const Json& volume) {
  Strings modes = TextsAt(volume, ".spec.accessModes");
  for (std::string& mode : modes) {
    if (mode.ends_with("Many")) mode.replace(mode.size() - 4, 4, "X");
    std::erase_if(mode, [](unsigned char c) { return std::islower(c); });
  }
  return Joined(modes, "");
}

std::string EventObject(const Json& event) {
  std::string kind = TextAt(event, ".involvedObject.kind", StringAt(event, {"regarding", "kind"}));
  std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::tolower(c); });
  return kind + "/" + TextAt(event, ".involvedObject.name", StringAt(event, {"regarding", "name"}));
}

std::string EventMessage(const Json& event) { return TextAt(event, ".message", StringAt(event, {"note"})); }

// With what else keeps it from following the hub, as a Node shows SchedulingDisabled.
std::string ClusterReady(const Json& object) {
  const api::Cluster cluster = api::ReadCluster(object);
  const api::ClusterCondition* ready = cluster.Condition(api::kReadyCondition);
  return fmt::format("{}{}{}", ready ? ready->status : "Unknown", cluster.paused ? ",Paused" : "",
                     cluster.annotations.contains(api::kLeaving) ? ",Leaving" : "");
}

Column Age() { return {"Age", Since({".metadata.creationTimestamp"})}; }

std::vector<Column> Workload(std::vector<Column> columns) {
  columns.push_back(Age());
  columns.push_back({"Containers", Text(".spec.template.spec.containers[*].name"), kWide});
  columns.push_back({"Images", Text(".spec.template.spec.containers[*].image"), kWide});
  columns.push_back({"Selector", Text(".spec.selector.matchLabels", kNone), kWide});
  return columns;
}

using ColumnTable = std::map<std::string, std::vector<Column>, std::less<>>;

void AddWorkloads(ColumnTable& table) {
  const Column ready = {"Ready", Ratio(".status.readyReplicas", ".spec.replicas")};
  table["deployments.apps"] = Workload({ready, Number("Up-to-date", ".status.updatedReplicas"),
                                        Number("Available", ".status.availableReplicas")});
  table["statefulsets.apps"] = Workload({ready});
  table["replicasets.apps"] = table["replicationcontrollers"] =
      Workload({Number("Desired", ".spec.replicas"), Number("Current", ".status.replicas"),
                Number("Ready", ".status.readyReplicas")});
  table["daemonsets.apps"] = Workload({Number("Desired", ".status.desiredNumberScheduled"),
                                       Number("Current", ".status.currentNumberScheduled"),
                                       Number("Ready", ".status.numberReady"),
                                       Number("Up-to-date", ".status.updatedNumberScheduled"),
                                       Number("Available", ".status.numberAvailable"),
                                       {"Node Selector", Text(".spec.template.spec.nodeSelector", kNone)}});
  table["jobs.batch"] = Workload({{"Status", Computed(JobStatus)},
                                  {"Completions", Ratio(".status.succeeded", ".spec.completions")},
                                  {"Duration", JobDuration}});
  table["cronjobs.batch"] = {{"Schedule", Text(".spec.schedule")},
                             {"Timezone", Text(".spec.timeZone", kNone)},
                             {"Suspend", Computed(CronSuspended)},
                             Count("Active", ".status.active[*]"),
                             {"Last Schedule", Since({".status.lastScheduleTime"})},
                             Age()};
  table["pods"] = {{"Ready", Computed(PodReady)}, {"Status", Text(".status.phase", "Pending")}, Age()};
  table["horizontalpodautoscalers.autoscaling"] = {{"Reference", Reference("spec", "scaleTargetRef")},
                                                   {"MinPods", Text(".spec.minReplicas", "1")},
                                                   Number("MaxPods", ".spec.maxReplicas"),
                                                   Number("Replicas", ".status.currentReplicas"),
                                                   Age()};
  table["poddisruptionbudgets.policy"] = {{"Min Available", Text(".spec.minAvailable", "N/A")},
                                          {"Max Unavailable", Text(".spec.maxUnavailable", "N/A")},
                                          Number("Allowed Disruptions", ".status.disruptionsAllowed"),
                                          Age()};
}

void AddNetworkAndStorage(ColumnTable& table) {
  table["services"] = {{"Type", Text(".spec.type", "ClusterIP")},
                       {"Cluster-IP", Text(".spec.clusterIP", kNone)},
                       {"External-IP", Computed(ExternalAddress)},
                       {"Port(s)", Computed(ServicePorts)},
                       Age(),
                       {"Selector", Text(".spec.selector", kNone), kWide}};
  table["ingresses.networking.k8s.io"] = {{"Class", Text(".spec.ingressClassName", kNone)},
                                          {"Hosts", Text(".spec.rules[*].host", "*")},
                                          {"Address", Computed(Addresses)},
                                          {"Ports", Computed(IngressPorts)},
                                          Age()};
  table["ingressclasses.networking.k8s.io"] = {{"Controller", Text(".spec.controller")}, Age()};
  table["networkpolicies.networking.k8s.io"] = {
      {"Pod-Selector", Text(".spec.podSelector.matchLabels", kNone)}, Age()};
  const Column phase = {"Status", Text(".status.phase", "Pending")};
  const Column modes = {"Access Modes", Computed(AccessModes)};
  const Column storage_class = {"StorageClass", Text(".spec.storageClassName")};
  table["persistentvolumeclaims"] = {phase,
                                     {"Volume", Text(".spec.volumeName")},
                                     {"Capacity", Text(".status.capacity.storage")},
                                     modes,
                                     storage_class,
                                     Age()};
  table["persistentvolumes"] = {{"Capacity", Text(".spec.capacity.storage")},
                                modes,
                                {"Reclaim Policy", Text(".spec.persistentVolumeReclaimPolicy", "Retain")},
                                phase,
                                storage_class,
                                Age()};
  table["storageclasses.storage.k8s.io"] = {{"Provisioner", Text(".provisioner")},
                                            {"ReclaimPolicy", Text(".reclaimPolicy", "Delete")},
                                            {"VolumeBindingMode", Text(".volumeBindingMode", "Immediate")},
                                            {"AllowVolumeExpansion", Text(".allowVolumeExpansion", "false")},
                                            Age()};
}

ColumnTable BuiltInColumns() {
  ColumnTable table;
  AddWorkloads(table);
  AddNetworkAndStorage(table);
  table[std::string(api::kClusters)] = {
      {"Ready", Computed(ClusterReady)},
      {"Version", Text(".status.version")},
      {"Region", Text(".status.region")},
      Age(),
      Number("Nodes", ".status.nodes", kWide),
      {"Server", Text(".spec.serverAddressByClientCIDRs[0].serverAddress"), kWide},
      {"Reason", Text(".status.conditions[?(@.type==Ready)].reason"), kWide}};
  table["namespaces"] = {{"Status", Text(".status.phase")}, Age()};
  table["secrets"] = {{"Type", Text(".type")}, Count("Data", ".data.*"), Age()};
  table["configmaps"] = {Count("Data", ".data.*", ".binaryData.*"), Age()};
  table["serviceaccounts"] = {Count("Secrets", ".secrets[*]"), Age()};
  table["events"] = table["events.events.k8s.io"] = {
      {"Last Seen", Since({".series.lastObservedTime", ".lastTimestamp", ".deprecatedLastTimestamp",
                           ".eventTime", ".metadata.creationTimestamp"})},
      {"Type", Text(".type")},
      {"Reason", Text(".reason")},
      {"Object", Computed(EventObject)},
      {"Message", Computed(EventMessage)}};
  table["rolebindings.rbac.authorization.k8s.io"] = table["clusterrolebindings.rbac.authorization.k8s.io"] = {
      {"Role", Reference("roleRef")},
      Age(),
      {"Users", Text(".subjects[?(@.kind==User)].name"), kWide},
      {"Groups", Text(".subjects[?(@.kind==Group)].name"), kWide},
      {"ServiceAccounts", Text(".subjects[?(@.kind==ServiceAccount)].name"), kWide}};
  table["roles.rbac.authorization.k8s.io"] = table["clusterroles.rbac.authorization.k8s.io"] =
      table[std::string(api::kDefinitions)] = {{"Created At", Text(".metadata.creationTimestamp")}};
  table["mutatingwebhookconfigurations.admissionregistration.k8s.io"] =
      table["validatingwebhookconfigurations.admissionregistration.k8s.io"] = {
          Count("Webhooks", ".webhooks[*]"), Age()};
  table["priorityclasses.scheduling.k8s.io"] = {
      Number("Value", ".value"), {"Global-Default", Text(".globalDefault", "false")}, Age()};
  // Its definition's column would show the first address alone, and here it has those of every cluster.
  table["gateways.gateway.networking.k8s.io"] = {
      {"Class", Text(".spec.gatewayClassName")},
      {"Address", Text(".status.addresses[*].value")},
      {"Programmed", Text(".status.conditions[?(@.type==Programmed)].status")},
      Age()};
  table["leases.coordination.k8s.io"] = {{"Holder", Text(".spec.holderIdentity")}, Age()};
  return table;
}

// A value of another type than the column's shows as nothing.
Json PrinterCell(const api::PrinterColumn& column, const Json& object, WallTime now) {
  const auto found = SelectPath(object, column.json_path);
  if (found.empty() || found.front()->is_null()) return nullptr;
  const Json& value = *found.front();
  if (column.type == "string") return Json(AsText(value));
  if (column.type == "date") return AgeOf(StringAt(value, {}), now);
  return (column.type == "boolean" ? value.is_bool() : value.is_number()) ? value : Json();
}

}  // namespace

std::vector<Column> ColumnsOf(const api::Kind& kind) {
  static const ColumnTable kBuiltIn = BuiltInColumns();
  if (const auto found = kBuiltIn.find(kind.Resource()); found != kBuiltIn.end()) return found->second;
  std::vector<Column> columns;
  for (const api::PrinterColumn& column : kind.columns) {
    const auto cell = [&column](const Json& object, WallTime now) {
      return PrinterCell(column, object, now);
    };
    columns.push_back({column.name, cell, column.priority, column.type, column.description});
  }
  if (columns.empty()) columns.push_back(Age());
  return columns;
}

std::string FormatAge(std::chrono::seconds age) {
  constexpr int64_t kMinute = 60;
  constexpr int64_t kHour = 60 * kMinute;
  constexpr int64_t kDay = 24 * kHour;
  constexpr int64_t kYear = 365 * kDay;
  struct Unit {
    int64_t seconds;
    char letter;
  };
  // From `from` on, an age is in `large`; below `detailed`, the rest follows in `small`.
  struct Range {
    int64_t from;
    int64_t detailed;
    Unit large;
    Unit small;
  };
  constexpr Range kRanges[] = {{2 * kYear, 8 * kYear, {kYear, 'y'}, {kDay, 'd'}},
                               {2 * kDay, 8 * kDay, {kDay, 'd'}, {kHour, 'h'}},
                               {3 * kHour, 8 * kHour, {kHour, 'h'}, {kMinute, 'm'}},
                               {2 * kMinute, 10 * kMinute, {kMinute, 'm'}, {1, 's'}}};
  const int64_t seconds = age.count();
  for (const auto& [from, detailed, large, small] : kRanges) {
    if (seconds < from) continue;
    const int64_t rest = seconds < detailed ? seconds % large.seconds / small.seconds : 0;
    return fmt::format("{}{}{}", seconds / large.seconds, large.letter,
                       rest > 0 ? fmt::format("{}{}", rest, small.letter) : "");
  }
  return seconds < -1 ? "<invalid>" : fmt::format("{}s", std::max<int64_t>(seconds, 0));
}

}  // namespace kubefed::server
