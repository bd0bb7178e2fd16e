#pragma once

#include "e2e/bench/fleet.h"
#include "e2e/bench/report.h"

// Each row measures the hub and its baseline once, and adds the figures to the report.
namespace kubefed::e2e {

struct Trial {
  Report& report;
  bool quick = false;
  int repeat = 0;
  size_t shrink = 1;

  // The stated size over `shrink`, or for a quick run a fiftieth of it.
  [[nodiscard]] size_t Size(size_t full) const { return std::max<size_t>(full / (quick ? 50 : shrink), 2); }
  // Between updates that are timed one at a time, so that each finds the servers at rest.
  [[nodiscard]] base::Duration Pause() const { return std::chrono::milliseconds(quick ? 5 : 100); }
  // Runs both, and lets them take turns at going first from one repeat to the next.
  void InTurn(const std::function<void()>& one, const std::function<void()>& other) const {
    (repeat % 2 == 0 ? one : other)();
    (repeat % 2 == 0 ? other : one)();
  }
};

// With real members.
void MeasureFanOutOf(const Fleet& fleet, const Trial& trial);
void MeasureFanOut(const Trial& trial);
void MeasureShapes(const Trial& trial);
void MeasureFarMembers(const Trial& trial);
void MeasureUrgentEdits(const Trial& trial);
void MeasureTools(const Trial& trial);
void MeasureJoin(const Trial& trial);
void MeasurePlan(const Trial& trial);
void MeasureApi(const Trial& trial);
// The same with the hub's store in etcd.
void MeasureFanOutOnEtcd(const Trial& trial);
void MeasureApiOnEtcd(const Trial& trial);

// With light members.
void MeasureLargeFleet(const Trial& trial);
void MeasureDashboard(const Trial& trial);
void MeasureRestart(const Trial& trial);
void MeasureStatusChurn(const Trial& trial);
void MeasureChurn(const Trial& trial);

}  // namespace kubefed::e2e
