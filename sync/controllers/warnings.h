#pragma once

#include "sync/reconciler/reconcile_result.h"

namespace kubefed::sync {

// Turns a copy's problem into a Warning event on the hub's object. Repeats raise its count, ever more seldom,
// and a flood is cut short: events must not crowd out users' writes.
class Warnings {
 public:
  Warnings(registry::Registry& registry, base::Clock& clock)
      : registry_(registry), clock_(clock), arrived_(clock) {
    running_.Spawn(Run());
  }

  void ReportProblem(const DesiredObject& desired, const std::string& cluster, const SyncStatus& problem);
  // Any other Warning. Those with the same object, subject and reason are one Event.
  void Warn(api::ObjectPtr object, std::string_view subject, const std::string& reason, std::string message);

 private:
  struct Warning {
    api::ObjectPtr object;
    std::string reason;
    std::string message;
    int64_t unwritten = 0;
    int writes = 0;
    base::Instant due;
  };

  base::Task<> Run();
  base::Task<> Write(api::Key key, Warning warning);

  registry::Registry& registry_;
  base::Clock& clock_;
  // By the Event's key.
  std::map<api::Key, Warning> recent_;
  base::Signal arrived_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
