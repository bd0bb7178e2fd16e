#include <fmt/core.h>

#include "e2e/bench/rows.h"

namespace kubefed::e2e {
namespace {

// One object of the hub's, edited again and again and watched in some of the members.
class Edits {
 public:
  Edits(const Fleet& fleet, Servers watched)
      : hub_(*fleet.hub), objects_(fleet.Federated(Shape::Secret())), arrivals_(watched, objects_) {
    arrivals_.Time(0, 1, [&] { hub_.Call(objects_.Create(0, 0)); });
  }

  double MedianLatency(size_t count, base::Duration pause) {
    return Median(Latencies(arrivals_, turn_ + 1, count, pause,
                            [&](int turn) { hub_.Call(objects_.Patch(0, turn_ = turn)); }));
  }

 private:
  const Server& hub_;
  Objects objects_;
  Arrivals arrivals_;
  int turn_ = 0;
};

void MeasureBesideAHungMember(RealFleet& fleet, const Trial& trial) {
  Edits edits(fleet, Servers(fleet.members).first(2));
  const double quiet = edits.MedianLatency(trial.Size(100), trial.Pause());
  fleet.clusters.back().Freeze();
  const double hung = edits.MedianLatency(trial.Size(100), trial.Pause());
  fleet.clusters.back().Thaw();
  fleet.AwaitDelivery();
  trial.report.Add("One edit with a third of the members hung", "ms", hung, Baseline{"quiet fleet", quiet},
                   {.at_most = 1.5});
}

double RoundTrip(const Fleet& fleet, const Trial& trial) {
  const Objects objects = fleet.Direct(Shape::Secret());
  std::vector<double> samples(trial.Size(100));
  for (double& sample : samples) sample = 1000 * Timed([&] { fleet.members[0].Call(objects.Apply(0, 0)); });
  return Median(samples);
}

void MeasureBehindABacklog(const RealFleet& fleet, const Trial& trial) {
  const double round_trip = RoundTrip(fleet, trial);
  Edits edits(fleet, fleet.members);
  const Objects backlog = fleet.Federated(Shape::Secret());
  Arrivals arrivals(fleet.members, backlog);
  const auto set_paused = [&](bool paused) {
    for (size_t i = 0; i < fleet.members.size(); ++i)
      fleet.PatchCluster(i, fmt::format(R"({{"spec": {{"paused": {}}}}})", paused));
  };
  const size_t count = trial.Size(17'000);
  set_paused(true);
  Drive(*fleet.hub, count, [&](size_t i) { return backlog.Create(i, 0); });
  set_paused(false);
  arrivals.Await(0, count / 50);
  const size_t waiting = count * fleet.members.size() - arrivals.Arrived(0);
  trial.report.Add("One edit behind a backlog", "ms", edits.MedianLatency(trial.Size(10), trial.Pause()),
                   Baseline{"a quiet member's round trip", round_trip}, {.at_most = 100});
  trial.report.Add("That backlog", "copies", static_cast<double>(waiting));
}

}  // namespace

void MeasureUrgentEdits(const Trial& trial) {
  RealFleet fleet;
  MeasureBesideAHungMember(fleet, trial);
  MeasureBehindABacklog(fleet, trial);
}

}  // namespace kubefed::e2e
