#include <fmt/core.h>

#include "e2e/bench/rows.h"
#include "federation/api/json/yaml.h"

namespace kubefed::e2e {
namespace {

std::string Manifest(size_t count) {
  const Objects objects{Shape::Secret()};
  std::string text;
  for (size_t i = 0; i < count; ++i) text += "---\n" + api::ToYaml(objects.Make(i, 0));
  return text;
}

// Seconds until every member has what the command makes: run once against the hub, or against each member
// at the same time.
double TimeCommand(const RealFleet& fleet, size_t count, const Arguments& command,
                   const std::string& context_flag, bool direct) {
  const Objects objects = direct ? fleet.Direct(Shape::Secret()) : fleet.Federated(Shape::Secret());
  Arrivals arrivals(fleet.members, objects);
  std::vector<Process> runs;
  const double seconds = arrivals.Time(0, count, [&] {
    for (size_t i = 0; i < (direct ? fleet.members.size() : 1); ++i) {
      Arguments arguments = command;
      arguments.insert(arguments.end(), {"-n", objects.ns, context_flag,
                                         direct ? OwnFleet::NameOf(i) : fleet.federation.Name()});
      runs.push_back(fleet.federation.Spawn(arguments));
    }
  });
  for (Process& run : runs) run.Succeed();
  return seconds;
}

void CompareCommand(const RealFleet& fleet, const Trial& trial, const std::string& name, size_t count,
                    const Arguments& command, const std::string& context_flag) {
  double ours = 0;
  double direct = 0;
  trial.InTurn([&] { ours = TimeCommand(fleet, count, command, context_flag, false); },
               [&] { direct = TimeCommand(fleet, count, command, context_flag, true); });
  trial.report.Add(fmt::format("{} of {} objects", name, count), "s", ours,
                   Baseline{"run against each member", direct});
}

}  // namespace

void MeasureTools(const Trial& trial) {
  RealFleet fleet;
  const std::string manifest = fleet.federation.Write("manifest.yaml", Manifest(trial.Size(500)));
  CompareCommand(fleet, trial, "kubectl apply", trial.Size(500), {"kubectl", "apply", "-f", manifest},
                 "--context");
  fleet.federation.Write("chart/Chart.yaml", "{apiVersion: v2, name: bench, version: 1.0.0}");
  fleet.federation.Write("chart/templates/all.yaml", Manifest(trial.Size(100)));
  CompareCommand(fleet, trial, "helm install", trial.Size(100),
                 {"helm", "install", "bench", fleet.federation.Home() / "chart"}, "--kube-context");
}

void MeasureJoin(const Trial& trial) {
  OwnFleet fleet;
  Member newcomer(OwnFleet::NameOf(0), {.audit = false, .etcd = std::make_shared<Etcd>(ScratchInMemory())});
  const size_t count = trial.Size(5000);
  const Objects objects = fleet.Federated(Shape::Secret());
  Drive(*fleet.hub, count, [&](size_t i) { return objects.Create(i, 0); });

  fleet.members.emplace_back(newcomer.Endpoint());
  fleet.federation.AddContext(newcomer.Name(), newcomer.Endpoint());
  const Objects own = fleet.Direct(Shape::Secret());
  Arrivals copies(fleet.members, objects);
  Arrivals applied(fleet.members, own);
  std::optional<Process> join;
  double ours = 0;
  double direct = 0;
  trial.InTurn(
      [&] {
        ours = copies.Time(0, count,
                           [&] { join = fleet.federation.Spawn({"kubefed", "join", newcomer.Name()}); });
      },
      [&] {
        direct = applied.Time(0, count, [&] {
          Drive(fleet.members, count, [&](size_t i) { return own.Apply(i, 0); }, kDirectClients);
        });
      });
  join->Succeed();
  trial.report.Add(fmt::format("Joining a federation of {} objects", count), "s", ours,
                   Baseline{"direct client", direct});
}

}  // namespace kubefed::e2e
