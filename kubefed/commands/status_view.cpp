#include "kubefed/commands/status_view.h"

#include <algorithm>

#include <fmt/format.h>

#include "federation/base/log.h"

namespace kubefed::cli {
namespace {

using api::CopyState;
using Row = std::vector<std::string>;

// Leaves out a column that has only its heading.
std::string Columns(std::vector<Row> rows) {
  for (auto column = std::ssize(rows.front()) - 1; column >= 0; --column) {
    if (std::any_of(rows.begin() + 1, rows.end(), [&](const Row& row) { return !row[column].empty(); }))
      continue;
    for (Row& row : rows) row.erase(row.begin() + column);
  }
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += fmt::format("{:{}}", base::Printable(row[i]), i + 1 < row.size() ? widths[i] + 3 : 0);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

int64_t Count(const api::MemberSummary& cluster, std::initializer_list<CopyState> states) {
  int64_t count = 0;
  for (const CopyState state : states) {
    const auto found = cluster.copies.find(std::string(api::EnumName(state)));
    if (found != cluster.copies.end()) count += found->second;
  }
  return count;
}

std::string NameOf(const api::Delivery& item) { return item.resource + "/" + item.name; }

}  // namespace

std::string FleetView(const api::DeliveryReport& report) {
  using enum CopyState;
  if (report.clusters.empty()) return "No cluster has joined yet: see `kubefed join --help`.\n";
  std::vector<Row> rows = {{"CLUSTER", "STATE", "SYNCED", "PENDING", "PROBLEMS", "REASON"}};
  for (const api::MemberSummary& cluster : report.clusters) {
    rows.push_back(
        {cluster.name, std::string(cluster.ready ? "Ready" : "NotReady") + (cluster.paused ? ",Paused" : ""),
         std::to_string(Count(cluster, {kSynced})),
         std::to_string(Count(cluster, {kPending, kRemoving, kPaused, kProgressing})),
         std::to_string(Count(cluster, {kConflict, kFailed, kKept, kStray, kUnhealthy})), cluster.reason});
  }
  return Columns(rows) + (report.items.empty() ? "" : "\n" + CopiesView(report, true));
}

std::string CopiesView(const api::DeliveryReport& report, bool named) {
  if (report.items.empty()) return FleetView(report);
  const auto number = [](const std::optional<int64_t>& value) { return value ? std::to_string(*value) : ""; };
  std::vector<Row> rows = {{"NAMESPACE", "OBJECT", "CLUSTER", "STATE", "SHARE", "WAVE", "REASON"}};
  for (const api::Delivery& item : report.items) {
    for (const api::CopyStatus& copy : item.copies) {
      rows.push_back({named ? item.namespace_ : "", named ? NameOf(item) : "", copy.cluster,
                      std::string(api::EnumName(copy.state)), number(copy.replicas), number(copy.wave),
                      copy.reason});
    }
  }
  std::string text = Columns(rows);
  if (report.omitted > 0)
    text += fmt::format("... and {} more: name a kind or a namespace to see them\n", report.omitted);
  if (!report.shortfall.empty()) text += base::Printable(report.shortfall) + "\n";
  for (const auto& [cluster, hooks] : report.missed_hooks)
    text += fmt::format("Install hooks that never ran in {}: {}\n", cluster, fmt::join(hooks, ", "));
  return text;
}

std::string WhatIsOutstanding(const api::DeliveryReport& report) {
  using enum CopyState;
  int64_t outstanding = 0;
  for (const api::MemberSummary& cluster : report.clusters)
    outstanding += Count(cluster, {kPending, kRemoving, kConflict, kFailed, kProgressing, kUnhealthy});
  std::string worst = report.objects == 0 ? "no object matches" : "no cluster that is running is selected";
  if (!report.shortfall.empty()) worst = report.shortfall;
  api::Severity highest = api::Severity::kNone;
  for (const api::Delivery& item : report.items) {
    for (const api::CopyStatus& copy : item.copies) {
      // Nothing ever waits for a copy that is kept.
      if (SeverityOf(copy.state) <= highest || copy.state == kKept) continue;
      highest = SeverityOf(copy.state);
      worst = fmt::format("{} in {}: {}", NameOf(item), copy.cluster,
                          copy.reason.empty() ? api::EnumName(copy.state) : copy.reason);
    }
  }
  return outstanding > 1 ? fmt::format("{} copies, such as {}", outstanding, worst) : worst;
}

}  // namespace kubefed::cli
