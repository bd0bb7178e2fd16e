#include <fmt/core.h>

#include "e2e/bench/rows.h"
#include "federation/api/grid.h"
#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/client/call.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

// Both commands exit with 1 when there is something to change.
double TimeDiffs(const Federation& federation, const std::vector<Arguments>& commands) {
  return Timed([&] {
    std::vector<Process> runs;
    runs.reserve(commands.size());
    for (const Arguments& command : commands) runs.push_back(federation.Spawn(command));
    for (Process& run : runs) {
      const Output output = run.Wait(10min);
      if (output.status != 1 || output.out.contains("not checked"))
        throw std::runtime_error("a diff failed: " + output.err);
    }
  });
}

double Milliseconds(const Server& server, const std::string& target) {
  return 1000 * Timed([&] {
           const client::Response response =
               Loop().Run(server.transport->Send({.target = target, .timeout = 5min}));
           if (!response.Ok()) throw api::StatusError(response.Failure());
         });
}

// With no pause, so that the hub is always either answering or taking a census.
base::Task<> KeepLooking(const Server& hub) {
  for (;;) co_await client::Get(*hub.transport, std::string(api::kGridPath));
}

double ReadLatency(const Server& hub, const std::string& path, const Trial& trial) {
  std::vector<double> samples;
  while (samples.size() < 200) {
    Loop().Run(Loop().Sleep(trial.Pause()));
    samples.push_back(Milliseconds(hub, path));
  }
  return Percentile(samples, 0.99);
}

}  // namespace

void MeasurePlan(const Trial& trial) {
  RealFleet fleet;
  const size_t count = trial.Size(500);
  const Objects objects = fleet.Federated(Shape::Secret());
  Drive(*fleet.hub, count, [&](size_t i) { return objects.Create(i, 0); });
  fleet.AwaitDelivery();
  std::string edited;
  for (size_t i = 0; i < count; ++i) edited += "---\n" + api::ToYaml(objects.Make(i, 1));
  const std::string manifest = fleet.federation.Write("manifest.yaml", edited);

  const std::vector<Arguments> plan = {{"kubefed", "plan", "-n", objects.ns, "-f", manifest}};
  std::vector<Arguments> diffs;
  diffs.reserve(fleet.members.size());
  for (size_t i = 0; i < fleet.members.size(); ++i)
    diffs.push_back({"kubectl", "diff", "--concurrency=8", "--context", OwnFleet::NameOf(i), "-n", objects.ns,
                     "-f", manifest});
  double ours = 0;
  double direct = 0;
  trial.InTurn([&] { ours = TimeDiffs(fleet.federation, plan); },
               [&] { direct = TimeDiffs(fleet.federation, diffs); });
  trial.report.Add(fmt::format("kubefed plan of {} changed objects", count), "s", ours,
                   Baseline{"kubectl diff against each member", direct});
  trial.report.Add(fmt::format("kubefed status --verify of {} copies", count * fleet.members.size()), "s",
                   Timed([&] { fleet.federation.Kubefed({"status", "--verify"}); }));
}

void MeasureDashboard(const Trial& trial) {
  constexpr size_t kGroups = 10;
  const size_t size = trial.Size(1000);
  const size_t count = trial.Size(10'000);
  const LightFleet fleet(size);
  for (size_t i = 0; i < size; ++i)
    fleet.PatchCluster(i, fmt::format(R"({{"metadata": {{"labels": {{"group": "g{}"}}}}}})", i % kGroups));
  std::vector<Objects> groups;
  while (groups.size() < kGroups) {
    const Objects& objects = groups.emplace_back(fleet.Federated(
        Shape::Secret(256).Annotated(api::kClusterSelector, fmt::format("group=g{}", groups.size()))));
    Drive(*fleet.hub, count / kGroups, [&](size_t i) { return objects.Create(i, 0); });
  }
  fleet.AwaitDelivery();
  Settle(fleet.hub_processes);

  Report& report = trial.report;
  const Server& hub = *fleet.hub;
  const std::string grid(api::kGridPath);
  report.Add(fmt::format("The dashboard's first grid, {} light members by {} objects", size, count), "ms",
             Milliseconds(hub, grid));
  std::vector<double> pages;
  while (pages.size() < 21)
    pages.push_back(Milliseconds(hub, fmt::format("{}?search=o{}", grid, pages.size())));
  report.Add("A search in that grid", "ms", Median(pages), std::nullopt, {.at_most = 100});
  report.Add("A scrape of /metrics with them", "ms", Milliseconds(hub, "/metrics"));
  const double quiet = ReadLatency(hub, groups[0].Path(0), trial);
  const Server viewer(hub.endpoint);
  base::Task<> looking = KeepLooking(viewer);
  const double busy = ReadLatency(hub, groups[0].Path(0), trial);
  if (looking.Done()) looking.Get();
  report.Add("p99 of a get while the grid is read without pause", "ms", busy,
             Baseline{"with no reader", quiet});
}

}  // namespace kubefed::e2e
