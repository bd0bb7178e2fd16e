#include <algorithm>

#include <fmt/format.h>

#include "federation/api/delivery.h"
#include "federation/api/schema/names.h"
#include "kubefed/cli/objects.h"
#include "kubefed/cli/steps.h"
#include "kubefed/cli/values.h"
#include "kubefed/commands/commands.h"
#include "kubefed/membership/members.h"
#include "sync/dns/report.h"

namespace kubefed::cli {
namespace {

struct DrainOptions {
  std::string name;
  bool undo = false;
  bool dry_run = false;
};

void SetDraining(Session& session, const std::string& name, api::Json value) {
  api::Json patch;
  api::Ensure(patch, {"metadata", "annotations", api::kDraining}) = std::move(value);
  session.Hub().MergePatch(PathOf(ClusterObject(name)), patch);
}

api::MemberSummary SummaryOf(Session& session, const std::string& name) {
  const auto report =
      api::FromJson<api::DeliveryReport>(session.Hub().Get(std::string(api::kDeliveriesPath)));
  const auto found = std::ranges::find(report.clusters, name, &api::MemberSummary::name);
  if (found == report.clusters.end()) throw std::runtime_error(name + " is no longer a member");
  return *found;
}

void AwaitReplicas(Session& session, const std::string& name, int64_t api::MemberSummary::* count,
                   std::string_view what) {
  session.WaitFor([&]() -> std::optional<std::string> {
    const int64_t left = SummaryOf(session, name).*count;
    return left == 0 ? std::nullopt : std::optional(fmt::format("{} replicas {}", left, what));
  });
}

void AwaitWithdrawal(Session& session, const std::string& name) {
  dns::Report report;
  session.WaitFor([&]() -> std::optional<std::string> {
    report = api::FromJson<dns::Report>(session.Hub().Get(std::string(dns::kReportPath)));
    if (std::ranges::count(report.withdrawn, name) > 0) return std::nullopt;
    return report.pending.empty() ? "the records to change" : "DNS: " + report.pending;
  });
  session.progress.Done();
  if (const auto names = report.lingering.find(name); names != report.lingering.end())
    session.progress.Warn(fmt::format("{} stays in the records that no other member serves: {}", name,
                                      fmt::join(names->second, ", ")));
}

// None if DNS is off, or the replicas are already on their way.
Steps TakeTrafficAway(Session& session, const api::Cluster& cluster) {
  const auto draining = cluster.annotations.find(api::kDraining);
  const std::optional<api::Json> report = session.Hub().Find(std::string(dns::kReportPath));
  if (!report || (draining != cluster.annotations.end() && draining->second == "true")) return {};
  const base::Duration ttl = std::chrono::seconds(api::FromJson<dns::Report>(*report).ttl_seconds);
  const auto withdraw = [&session, &name = cluster.name] {
    SetDraining(session, name, "traffic");
    AwaitWithdrawal(session, name);
  };
  const auto outwait = [&session, ttl] {
    session.loop.Run(session.loop.Sleep(ttl));
    session.RestartTimeout();
  };
  return {{"Withdraw " + cluster.name + " from DNS", withdraw},
          {"Let the old records expire, in " + FormatDuration(ttl), outwait}};
}

void Drain(Session& session, const DrainOptions& options) {
  const std::string& name = options.name;
  RequireHub(session.Hub());
  const api::Cluster cluster = GetMember(session.Hub(), name);
  if (options.undo) {
    RunSteps(session, {{"Let replicas return to " + name, [&] { SetDraining(session, name, nullptr); }}},
             options.dry_run);
    return;
  }
  if (cluster.paused)
    throw std::runtime_error(
        fmt::format("{0} is paused, so nothing can be scaled down there: run `kubefed resume {0}`", name));
  RunSteps(session, TakeTrafficAway(session, cluster), options.dry_run);
  RunSteps(session,
           {{"Mark " + name + " as draining", [&] { SetDraining(session, name, "true"); }},
            {"Start its replicas elsewhere",
             [&] {
               AwaitReplicas(session, name, &api::MemberSummary::movable_replicas, "to be healthy elsewhere");
             }},
            {"Stop them in " + name,
             [&] { AwaitReplicas(session, name, &api::MemberSummary::movable_running, "to stop"); }}},
           options.dry_run);
  if (const int64_t staying = SummaryOf(session, name).fixed_replicas; staying > 0) {
    session.progress.Warn(
        fmt::format("{} replicas stay: only divided Deployments and ReplicaSets move", staying));
  }
}

}  // namespace

Command DrainCommand() {
  auto options = std::make_shared<DrainOptions>();
  return {.name = "drain",
          .summary = "Move a member's share of divided workloads to the others",
          .details =
              "Where DNS is on, the member first leaves the records, and their TTL passes. "
              "Replicas start elsewhere, and stop in this member only as those become healthy. From then on, "
              "the hub carries on if the command is interrupted.",
          .examples = {"kubefed drain oslo --timeout 20m", "kubefed drain oslo --undo"},
          .options = {{"NAME", &options->name, "The member", true},
                      {"--undo", &options->undo, "Give it its share back"},
                      DryRunFlag(options->dry_run)},
          .run = [options](Session& session) { Drain(session, *options); }};
}

}  // namespace kubefed::cli
