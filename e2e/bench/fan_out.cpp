#include <fmt/core.h>

#include "e2e/bench/delay_line.h"
#include "e2e/bench/rows.h"
#include "federation/api/schema/names.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

const std::string kDirect = "direct client";

// Objects on their way to the members: through the hub, or straight from a client.
class Route {
 public:
  Route(const Fleet& fleet, const Shape& shape, bool direct)
      : writers_(direct ? Servers(fleet.members) : Servers(&*fleet.hub, 1)),
        members_(fleet.members.size()),
        direct_(direct),
        clients_(direct ? kDirectClients * members_ : kClients),
        objects_(direct ? fleet.Direct(shape) : fleet.Federated(shape)),
        arrivals_(fleet.members, objects_) {}

  // Both return copies a second.
  double Create(size_t count) {
    return Rate(0, count, [&](size_t i) { return direct_ ? objects_.Apply(i, 0) : objects_.Create(i, 0); });
  }
  double Delete(size_t count) {
    return Rate(Arrivals::kDeleted, count, [&](size_t i) { return objects_.Delete(i); });
  }

  std::vector<double> Update(size_t count, base::Duration pause) {
    return Latencies(arrivals_, 1, count, pause, [&](int turn) {
      Drive(writers_, 1, [&](size_t) {
        return direct_ ? objects_.Apply(turn - 1, turn) : objects_.Patch(turn - 1, turn);
      });
    });
  }

 private:
  double Rate(int turn, size_t count, const std::function<client::Request(size_t)>& make) {
    return static_cast<double>(count * members_) /
           arrivals_.Time(turn, count, [&] { Drive(writers_, count, make, clients_); });
  }

  Servers writers_;
  size_t members_;
  bool direct_;
  size_t clients_;
  Objects objects_;
  Arrivals arrivals_;
};

// The first writes of a kind are slow, whoever makes them, and the hub notes once that it has sent the kind.
void WarmUp(const Fleet& fleet, const Shape& shape) {
  for (const bool direct : {true, false}) Route(fleet, shape, direct).Create(kClients);
}

void Compare(const Trial& trial, const std::string& name, const std::function<double()>& ours,
             const std::function<double()>& direct, const Bound& target = {}) {
  double rate = 0;
  double limit = 0;
  trial.InTurn([&] { rate = ours(); }, [&] { limit = direct(); });
  trial.report.Add(name, "copies/s", rate, Baseline{kDirect, limit}, target);
}

void CompareCreates(const Fleet& fleet, const Trial& trial, const std::string& name, size_t count,
                    const Shape& shape, const Bound& target = {}) {
  WarmUp(fleet, shape);
  Compare(
      trial, fmt::format(fmt::runtime(name), count), [&] { return Route(fleet, shape, false).Create(count); },
      [&] { return Route(fleet, shape, true).Create(count); }, target);
}

struct Burst {
  double rate = 0;
  double hub_cpu = 0;
  double member_cpu = 0;
  double member_writes = 0;
  double hub_writes = 0;
  double memory = 0;
  std::vector<double> latencies;
};

Burst RunBurst(const Fleet& fleet, const Trial& trial, bool direct) {
  const size_t count = trial.Size(1000);
  const auto copies = static_cast<double>(count * fleet.members.size());
  Route route(fleet, Shape::Secret(), direct);
  Settle(fleet.hub_processes);
  const double member_writes = WriteRequests(fleet.members, "secrets");
  const api::Revision revision = fleet.hub->CurrentRevision();
  const double hub_cpu = CpuSeconds(fleet.hub_processes);
  const double member_cpu = CpuSeconds(fleet.member_processes);
  Burst burst{.rate = route.Create(count)};
  burst.member_cpu = 1000 * (CpuSeconds(fleet.member_processes) - member_cpu) / copies;
  Settle(fleet.hub_processes);
  burst.hub_cpu = 1000 * (CpuSeconds(fleet.hub_processes) - hub_cpu) / copies;
  burst.member_writes = (WriteRequests(fleet.members, "secrets") - member_writes) / copies;
  burst.hub_writes =
      static_cast<double>(fleet.hub->CurrentRevision() - revision) / static_cast<double>(count);
  burst.latencies = route.Update(trial.Size(200), trial.Pause());
  burst.memory = ResidentMib(fleet.hub_processes);
  return burst;
}

}  // namespace

void MeasureFanOutOf(const Fleet& fleet, const Trial& trial) {
  Settle(fleet.hub_processes);
  const double idle_memory = ResidentMib(fleet.hub_processes);
  const double idle_data = ResidentMib(fleet.hub_processes, false);
  WarmUp(fleet, Shape::Secret());
  Burst ours;
  Burst direct;
  trial.InTurn([&] { ours = RunBurst(fleet, trial, false); }, [&] { direct = RunBurst(fleet, trial, true); });
  const double sync = 1000 * DiskSyncSeconds(trial.Pause());

  Report& report = trial.report;
  report.Add(fmt::format("Fan-out of {} Secrets to {} members", trial.Size(1000), fleet.members.size()),
             "copies/s", ours.rate, Baseline{kDirect, direct.rate}, {.at_least = 0.9});
  report.Add("Member writes for a copy", "writes", ours.member_writes, std::nullopt, {.at_most = 1});
  report.Add("Hub writes for a change", "writes", ours.hub_writes, std::nullopt, {.at_most = 1});
  report.Add("Hub CPU for a copy", "ms", ours.hub_cpu, Baseline{"members' API servers", ours.member_cpu},
             {.at_most = 0.125});
  report.Add("One update to the last member, p50", "ms", Percentile(ours.latencies, 0.5),
             Baseline{kDirect + " and one disk sync", Percentile(direct.latencies, 0.5) + sync},
             {.at_most = 1.25});
  report.Add("One update to the last member, p99", "ms", Percentile(ours.latencies, 0.99),
             Baseline{kDirect + " and one disk sync", Percentile(direct.latencies, 0.99) + sync},
             {.at_most = 1.5});
  report.Add("One sync to the hub's disk", "ms", sync);
  report.Add("Hub memory, idle", "MiB", idle_memory, std::nullopt, {.at_most = 20});
  report.Add("Hub memory, idle, less the program and its libraries", "MiB", idle_data);
  report.Add("Hub memory after the fan-out", "MiB", ours.memory, std::nullopt, {.at_most = 40});
}

void MeasureFanOut(const Trial& trial) { MeasureFanOutOf(RealFleet(), trial); }

void MeasureFanOutOnEtcd(const Trial& trial) {
  const Etcd etcd(ScratchOnDisk());
  const RealFleet fleet(3, nullptr, {"--etcd-servers=" + etcd.Url()});
  CompareCreates(fleet, trial, "On etcd: fan-out of {} Secrets to 3 members", trial.Size(1000),
                 Shape::Secret(), {.at_least = 0.75});
}

void MeasureShapes(const Trial& trial) {
  const RealFleet fleet;
  fleet.hub->Call({"POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                   api::Serialize(Shape::WidgetDefinition())});
  for (const Server& member : fleet.members) member.Await("/apis/example.com/v1/widgets");
  const size_t count = trial.Size(1000);
  CompareCreates(fleet, trial, "Fan-out of {} Ingresses", count, Shape::Ingress());
  CompareCreates(fleet, trial, "Fan-out of {} Deployments", count, Shape::Deployment());
  CompareCreates(fleet, trial, "Fan-out of {} custom resources", count, Shape::Widget());
  CompareCreates(fleet, trial, "Fan-out of {} Secrets of 500 KiB", trial.Size(100),
                 Shape::Secret(size_t{500} << 10U));
  const Shape overridden = Shape::Secret().Annotated(
      api::kOverrides,
      fmt::format(
          R"json([{{"clusters": "{}", "patch": {{"metadata": {{"labels": {{"cluster": "$(cluster.name)"}}}}}}}}])json",
          api::kNameLabel));
  Compare(
      trial, fmt::format("Fan-out of {} Secrets that differ by cluster", count),
      [&] { return Route(fleet, overridden, false).Create(count); },
      [&] { return Route(fleet, Shape::Secret(), true).Create(count); });

  const auto delete_rate = [&](bool direct) {
    Route route(fleet, Shape::Secret(), direct);
    route.Create(count);
    return route.Delete(count);
  };
  Compare(
      trial, fmt::format("Deleting {} Secrets", count), [&] { return delete_rate(false); },
      [&] { return delete_rate(true); });
  CompareCreates(fleet, trial, "A namespace of {} Secrets", trial.Size(10'000), Shape::Secret());
}

void MeasureFarMembers(const Trial& trial) {
  std::list<DelayLine> lines;
  const RealFleet fleet(
      3, [&](const client::Endpoint& member) { return lines.emplace_back(member, 40ms).Endpoint(); });
  CompareCreates(fleet, trial, "Fan-out of {} Secrets to members 80 ms away", trial.Size(1000),
                 Shape::Secret());
}

}  // namespace kubefed::e2e
