#pragma once

#include <string>
#include <vector>

#include "federation/api/json/reflect.h"

// Where objects stand in the members: computed by the hub on request, and never stored.
namespace kubefed::api {

inline constexpr std::string_view kDeliveriesPath = "/apis/federation/v1beta1/deliveries";

BOOST_DEFINE_ENUM_CLASS(CopyState, kPending, kSynced, kNotSelected, kConflict, kFailed, kRemoving, kKept,
                        kStray, kPaused, kProgressing, kUnhealthy)

// How far a copy is from done, least first.
enum class Severity {
  kNone,
  // The hub leaves it for a person to remove.
  kLeftOver,
  kUnderWay,
  kFailing,
};

[[nodiscard]] constexpr Severity SeverityOf(CopyState state) {
  switch (state) {
    using enum CopyState;
    case kFailed:
    case kUnhealthy:
    case kConflict:
      return Severity::kFailing;
    case kPending:
    case kProgressing:
    case kRemoving:
      return Severity::kUnderWay;
    case kStray:
    case kKept:
      return Severity::kLeftOver;
    case kSynced:
    case kPaused:
    case kNotSelected:
      break;
  }
  return Severity::kNone;
}

struct CopyStatus {
  std::string cluster;
  CopyState state = CopyState::kPending;
  std::string reason;
  // Its share of a divided count, and its wave in a staged rollout, from one.
  std::optional<int64_t> replicas;
  std::optional<int64_t> wave;
};
BOOST_DESCRIBE_STRUCT(CopyStatus, (), (cluster, state, reason, replicas, wave))

struct Delivery {
  std::string resource;
  std::string namespace_;
  std::string name;
  std::vector<CopyStatus> copies;
};
BOOST_DESCRIBE_STRUCT(Delivery, (), (resource, namespace_, name, copies))

struct MemberSummary {
  std::string name;
  bool ready = false;
  bool paused = false;
  // The hub has yet to learn whether it may write to the member, or to take the member over.
  bool connecting = false;
  // Another hub has taken the member over.
  bool superseded = false;
  std::string reason;
  // How many of the objects asked about are in each state but NotSelected.
  std::map<std::string, int64_t> copies;
  // Of their replicas: those that a drain has yet to take from it, those still running, and those that never
  // move.
  int64_t movable_replicas = 0;
  int64_t movable_running = 0;
  int64_t fixed_replicas = 0;
};
BOOST_DESCRIBE_STRUCT(MemberSummary, (),
                      (name, ready, paused, connecting, superseded, reason, copies, movable_replicas,
                       movable_running, fixed_replicas))

struct DeliveryReport {
  // Every selected cluster that is not paused has the current revision of every object asked about.
  bool delivered = false;
  // And each of those copies is healthy.
  bool done = false;
  // Why a divided count is not all in place, if one is not.
  std::string shortfall;
  int64_t objects = 0;
  std::vector<MemberSummary> clusters;
  // Of one object or one release, every copy. Otherwise only the copies that are not as they should be.
  std::vector<Delivery> items;
  // Copies left out of `items`, which is bounded.
  int64_t omitted = 0;
  // Of a release: by cluster, the install hooks that never ran there.
  std::map<std::string, std::vector<std::string>> missed_hooks;
};
BOOST_DESCRIBE_STRUCT(DeliveryReport, (),
                      (delivered, done, shortfall, objects, clusters, items, omitted, missed_hooks))

}  // namespace kubefed::api
