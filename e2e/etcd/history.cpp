#include "e2e/etcd/history.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

namespace kubefed::e2e {
namespace {

using api::Revision;

bool IsDone(const Operation& operation) { return operation.code >= 200 && operation.code < 300; }
bool IsUnknown(const Operation& operation) { return operation.code == 0 || operation.code == 504; }

std::string Describe(const Operation& operation) {
  constexpr std::array kVerbs = {"get", "create", "update", "delete"};
  return fmt::format("{} {}={} expecting {} gave {} at {}", kVerbs.at(static_cast<size_t>(operation.verb)),
                     operation.name, operation.value, operation.expected, operation.code, operation.revision);
}

// Whether the write, made when the name stood at `before`, is what brought `after`.
bool Causes(const Operation& write, const Change& before, const Change& after) {
  if (write.verb == Verb::kGet || write.name != after.name) return false;
  if (write.verb == Verb::kCreate ? before.value.has_value()
                                  : !before.value || before.revision != write.expected)
    return false;
  if (write.verb == Verb::kDelete) return !after.value;
  return after.value == write.value && (!IsDone(write) || write.revision == after.revision);
}

// Whether the model gives this reply, which changes nothing, while the name stands at `state`.
bool Answers(const Operation& operation, const Change& state) {
  if (operation.code == 404) return !state.value && operation.verb != Verb::kCreate;
  if (operation.code == 409)
    return state.value && operation.verb != Verb::kGet && state.revision != operation.expected;
  return operation.code == 200 && state.value == operation.value && state.revision == operation.revision;
}

class Checker {
 public:
  explicit Checker(const History& history) : history_(history) {
    for (const Operation& operation : history.operations) by_name_[operation.name].push_back(&operation);
    for (const Change& change : history.log) StatesOf(change.name).push_back(change);
  }

  std::vector<std::string> Check() {
    CheckCauses();
    CheckOrder();
    for (const WatchRun& watch : history_.watches) CheckWatch(watch);
    return violations_;
  }

 private:
  // Every name starts absent.
  std::vector<Change>& StatesOf(const std::string& name) {
    return states_.try_emplace(name, 1).first->second;
  }

  // Each change has a write of its own, which was acknowledged or left open.
  void CheckCauses() {
    std::set<const Operation*> used;
    for (const auto& [name, states] : states_) {
      for (size_t i = 1; i < states.size(); ++i) {
        const Operation* cause = nullptr;
        for (const Operation* write : by_name_[name]) {
          const bool possible = IsDone(*write) || (IsUnknown(*write) && cause == nullptr);
          if (possible && !used.contains(write) && Causes(*write, states[i - 1], states[i])) cause = write;
        }
        if (cause == nullptr)
          violations_.push_back(fmt::format("no write accounts for revision {}", states[i].revision));
        used.insert(cause);
        written_at_[cause] = states[i].revision;
      }
    }
  }

  // The earliest revision, from `floor` on, at which the operation can have taken effect.
  std::optional<Revision> Place(const Operation& operation, Revision floor) {
    if (IsDone(operation) && operation.verb != Verb::kGet) {
      const auto written = written_at_.find(&operation);
      if (written == written_at_.end() || written->second <= floor) return std::nullopt;
      return written->second;
    }
    const std::vector<Change>& states = StatesOf(operation.name);
    for (auto state = std::ranges::upper_bound(states, floor, {}, &Change::revision) - 1;
         state != states.end(); ++state) {
      if (Answers(operation, *state)) return std::max(floor, state->revision);
    }
    return std::nullopt;
  }

  // Placing each as early as it can go leaves the most room for those that start after its end.
  void CheckOrder() {
    std::multimap<base::Instant, const Operation*> by_start;
    for (const Operation& operation : history_.operations) {
      if (!IsUnknown(operation) && operation.code != 503) by_start.emplace(operation.start, &operation);
    }
    std::multimap<base::Instant, Revision> by_end;
    Revision floor = 0;
    for (const auto& [start, operation] : by_start) {
      for (; !by_end.empty() && by_end.begin()->first < start; by_end.erase(by_end.begin()))
        floor = std::max(floor, by_end.begin()->second);
      if (const std::optional<Revision> place = Place(*operation, floor)) {
        by_end.emplace(operation->end, *place);
      } else {
        violations_.push_back(
            fmt::format("{}, after revision {} had been seen", Describe(*operation), floor));
      }
    }
  }

  void CheckWatch(const WatchRun& watch) {
    const auto next = std::ranges::upper_bound(history_.log, watch.from, {}, &Change::revision);
    const auto wrong =
        std::mismatch(watch.events.begin(), watch.events.end(), next, history_.log.end()).first;
    if (wrong != watch.events.end())
      violations_.push_back(
          fmt::format("the watch from {} went wrong at revision {}", watch.from, wrong->revision));
  }

  const History& history_;
  std::map<std::string, std::vector<const Operation*>> by_name_;
  std::map<std::string, std::vector<Change>> states_;
  std::map<const Operation*, Revision> written_at_;
  std::vector<std::string> violations_;
};

}  // namespace

std::vector<std::string> FindViolations(const History& history) { return Checker(history).Check(); }

}  // namespace kubefed::e2e
