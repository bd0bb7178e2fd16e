#include <fmt/core.h>

#include "e2e/bench/rows.h"
#include "federation/api/schema/names.h"
#include "federation/client/call.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

// Light members keep every copy in memory.
Shape SmallSecret() { return Shape::Secret(256); }

// A light fleet in which every member has a copy of every object.
struct FilledFleet : LightFleet {
  FilledFleet(size_t member_count, size_t object_count)
      : LightFleet(member_count), objects(Federated(SmallSecret())) {
    Arrivals arrivals(members, objects);
    seconds = arrivals.Time(
        0, object_count, [&] { Drive(*hub, object_count, [&](size_t i) { return objects.Create(i, 0); }); });
    AwaitDelivery();
    memory = PeakMib(hub_processes.front());
  }

  Objects objects;
  double seconds = 0;
  double memory = 0;
};

// Hub CPU, in milliseconds, for a new label that brings `count` more objects to one member.
double RelabelCost(const OwnFleet& fleet, size_t count) {
  const Objects objects = fleet.Federated(SmallSecret().Annotated(api::kClusterSelector, "extra=yes"));
  Drive(*fleet.hub, count, [&](size_t i) { return objects.Create(i, 0); });
  Arrivals arrivals(Servers(fleet.members).first(1), objects);
  Settle(fleet.hub_processes);
  const double before = CpuSeconds(fleet.hub_processes);
  arrivals.Time(0, count, [&] { fleet.PatchCluster(0, R"({"metadata": {"labels": {"extra": "yes"}}})"); });
  Settle(fleet.hub_processes);
  return 1000 * (CpuSeconds(fleet.hub_processes) - before);
}

double IdlePercent(const Fleet& fleet, base::Duration period) {
  Settle(fleet.hub_processes);
  const double before = CpuSeconds(fleet.hub_processes);
  Loop().Run(Loop().Sleep(period));
  return 100 * (CpuSeconds(fleet.hub_processes) - before) / Seconds(period);
}

void MeasureOneChange(const FilledFleet& fleet, const Trial& trial) {
  const auto median = [&](const Objects& objects, const std::function<void(int)>& write) {
    Arrivals arrivals(fleet.members, objects);
    return Median(Latencies(arrivals, 1, 9, trial.Pause(), write));
  };
  const Objects own = fleet.Direct(SmallSecret());
  const double ours = median(fleet.objects, [&](int turn) { fleet.hub->Call(fleet.objects.Patch(0, turn)); });
  const double direct = median(own, [&](int turn) {
    Drive(fleet.members, 1, [&](size_t) { return own.Apply(0, turn); }, fleet.members.size());
  });
  trial.report.Add(fmt::format("One change to {} light members", fleet.members.size()), "ms", ours,
                   Baseline{"direct client", direct}, {.at_most = 1.5});
}

double ListingSeconds(Servers servers, const std::string& collection) {
  return Timed([&] {
    std::vector<base::Task<std::string>> lists;
    for (const Server& server : servers)
      lists.push_back(client::List(*server.transport, collection, client::kAcceptMetadataList,
                                   [](const api::Json&) { return true; }));
    for (auto& list : lists) Loop().Run(std::move(list));
  });
}

double StoreMib(const Federation& federation) {
  uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(federation.DataDir())) {
    if (file.path().stem() == "store") bytes += file.file_size();
  }
  return static_cast<double>(bytes) / (1 << 20);
}

}  // namespace

void MeasureLargeFleet(const Trial& trial) {
  const size_t size = trial.Size(1000);
  const size_t extra = trial.Size(100);
  struct Smaller {
    std::string name;
    double seconds = 0;
    double memory = 0;
    double relabel = 0;
  };
  const auto measure = [&](std::string name, size_t members, size_t objects) {
    const FilledFleet fleet(members, objects);
    return Smaller{std::move(name), fleet.seconds, fleet.memory, RelabelCost(fleet, extra)};
  };
  const std::array tenths{measure("a tenth of the members", size / 10, size),
                          measure("a tenth of the objects", size, size / 10)};

  FilledFleet fleet(size, size);
  Report& report = trial.report;
  report.Add(fmt::format("Hub memory at its peak, {0} light members by {0} objects", size), "MiB",
             fleet.memory, std::nullopt, {.at_most = 1024});
  for (const Smaller& tenth : tenths) {
    report.Add("Time to fill them, against " + tenth.name, "s", fleet.seconds,
               Baseline{tenth.name, tenth.seconds}, {.at_most = 10});
    report.Add("Memory for them, against " + tenth.name, "MiB", fleet.memory,
               Baseline{tenth.name, tenth.memory}, {.at_most = 10});
  }
  report.Add("Hub CPU with them, idle", "% of a core", IdlePercent(fleet, trial.quick ? 1s : 20s),
             std::nullopt, {.at_most = 5});
  report.Add("kubefed status of them", "s", Timed([&] { fleet.federation.Kubefed({"status"}); }));
  MeasureOneChange(fleet, trial);
  // Work that followed the fleet's copies would be tenfold.
  report.Add(fmt::format("Hub CPU to relabel one of {} light members", size), "ms", RelabelCost(fleet, extra),
             Baseline{tenths[0].name, tenths[0].relabel}, {.at_most = 2});
}

void MeasureRestart(const Trial& trial) {
  const size_t count = trial.Size(100'000);
  FilledFleet fleet(3, count);
  fleet.federation.KillHub();
  const double listing = ListingSeconds(fleet.members, fleet.objects.Collection());
  const double before = WriteRequests(fleet.members, "secrets");
  const double restart = Timed([&] {
    fleet.federation.StartHub();
    fleet.AwaitDelivery();
  });
  Settle({fleet.federation.HubPid()});
  trial.report.Add(fmt::format("Restart with {} objects in 3 light members", count), "s", restart,
                   Baseline{"listing the copies", listing}, {.at_most = 2});
  trial.report.Add("Member writes after that restart", "writes",
                   WriteRequests(fleet.members, "secrets") - before, std::nullopt, {.at_most = 0});
}

void MeasureChurn(const Trial& trial) {
  constexpr size_t kBatch = 100;
  const LightFleet fleet(3);
  const Objects objects = fleet.Federated(Shape::Secret());
  // Each second: new names are created, updated and deleted.
  size_t first = 0;
  const auto churn = [&](size_t seconds) {
    for (const base::Instant end = Now() + seconds * 1s; Now() < end; first += kBatch) {
      base::Task<> second = Loop().Sleep(1s);
      Drive(*fleet.hub, kBatch, [&](size_t i) { return objects.Create(first + i, 0); });
      Drive(*fleet.hub, kBatch, [&](size_t i) { return objects.Patch(first + i, 1); });
      fleet.AwaitDelivery();
      Drive(*fleet.hub, kBatch, [&](size_t i) { return objects.Delete(first + i); });
      Loop().Run(std::move(second));
    }
    return std::pair(ResidentMib(fleet.hub_processes), StoreMib(fleet.federation));
  };
  const size_t sixth = trial.quick ? 1 : 600;
  const auto [early_memory, early_store] = churn(sixth);
  const auto [memory, store] = churn(5 * sixth);
  const std::string early = fmt::format("after {} s", sixth);
  trial.report.Add(fmt::format("Hub memory after {} s of churn", 6 * sixth), "MiB", memory,
                   Baseline{early, early_memory}, {.at_most = 1.1});
  trial.report.Add(fmt::format("Store size after {} s of churn", 6 * sixth), "MiB", store,
                   Baseline{early, early_store}, {.at_most = 1.1});
}

}  // namespace kubefed::e2e
