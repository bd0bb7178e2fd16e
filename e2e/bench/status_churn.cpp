#include <fmt/core.h>

#include "e2e/bench/rows.h"
#include "federation/client/call.h"

namespace kubefed::e2e {
namespace {

struct Progress {
  int replicas = 0;
  int updated = 0;
  int available = 0;
};
// What a Deployment of two replicas reports as it replaces them, one at a time.
constexpr std::array<Progress, 4> kRollingUpdate{{{3, 1, 2}, {2, 1, 2}, {3, 2, 2}, {2, 2, 2}}};

// Stands in for the members' Deployment controllers.
void ReportProgress(const Fleet& fleet, const Objects& objects, size_t count, int generation, Progress step) {
  const std::string patch = fmt::format(
      R"({{"status": {{"observedGeneration": {0}, "replicas": {1}, "updatedReplicas": {2},
          "readyReplicas": {3}, "availableReplicas": {3},
          "conditions": [{{"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"}}]}}}})",
      generation, step.replicas, step.updated, step.available);
  Drive(fleet.members, count, [&](size_t i) {
    return client::Request{.method = "PATCH",
                           .target = objects.Path(i) + "/status",
                           .body = patch,
                           .content_type = "application/merge-patch+json",
                           .accept = std::string(client::kAcceptMetadata)};
  });
}

}  // namespace

void MeasureStatusChurn(const Trial& trial) {
  const size_t count = trial.Size(1000);
  const LightFleet fleet(10);
  Objects objects = fleet.Federated(Shape::Deployment());
  Arrivals arrivals(fleet.members, objects);
  arrivals.Time(0, count, [&] { Drive(*fleet.hub, count, [&](size_t i) { return objects.Create(i, 0); }); });
  ReportProgress(fleet, objects, count, 1, kRollingUpdate.back());
  fleet.AwaitHealth();
  Settle(fleet.hub_processes);

  const double member_writes = WriteRequests(fleet.members, objects.shape.resource);
  const double cpu = CpuSeconds(fleet.hub_processes);
  const double member_cpu = CpuSeconds(fleet.member_processes);
  const api::Revision revision = fleet.hub->CurrentRevision();
  objects.shape.object.at_pointer("/spec/template/spec/containers/0/image") = "example.com/web:2";
  arrivals.Time(1, count, [&] { Drive(*fleet.hub, count, [&](size_t i) { return objects.Patch(i, 1); }); });
  for (const Progress step : kRollingUpdate) ReportProgress(fleet, objects, count, 2, step);
  fleet.AwaitHealth();
  Settle(fleet.hub_processes);

  const auto copies = static_cast<double>(count * fleet.members.size());
  const double reports = copies * kRollingUpdate.size();
  Report& report = trial.report;
  report.Add(fmt::format("Hub CPU to roll {} Deployments in 10 light members", count), "s",
             CpuSeconds(fleet.hub_processes) - cpu,
             Baseline{"the light members", CpuSeconds(fleet.member_processes) - member_cpu});
  report.Add("Hub writes for that rollout", "writes",
             static_cast<double>(fleet.hub->CurrentRevision() - revision),
             Baseline{"the members' status writes", reports});
  report.Add("Member writes for a copy in that rollout", "writes",
             (WriteRequests(fleet.members, objects.shape.resource) - member_writes - reports) / copies,
             std::nullopt, {.at_most = 1});
}

}  // namespace kubefed::e2e
