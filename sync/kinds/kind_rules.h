#pragma once

#include <string_view>

#include "federation/api/schema/object.h"

namespace kubefed::sync {

struct HealthCheck;
class StatusAggregation;

// A kind whose count can be divided among clusters.
struct Divisible {
  std::string_view resource;
  std::string_view annotation;
  // Fields of the spec.
  std::string_view field;
  std::string_view second_field;
  // Its replicas fail over and drain.
  bool moves = false;
};

// All that the sync does differently for one kind. A kind's row and its functions are in one of the
// *_kinds.cpp files.
struct KindRules {
  std::string_view resource;
  // Whether the object describes one cluster, and so is never sent.
  bool (*is_local)(const api::Json& object) = nullptr;
  // Takes out what the member allocates or fills in.
  void (*strip)(api::Json& object) = nullptr;
  // What `retain` must later know of this object. The copy keeps it in kSentAnnotation.
  std::string (*note)(const api::Json& object) = nullptr;
  // Brings the member's part of a field that cannot be shared from `live` into what we send.
  void (*retain)(api::Json& desired, const api::Json& live) = nullptr;
  // Takes out what the member may leave out of its object without changing the meaning.
  void (*strip_normalized)(api::Json& object) = nullptr;
  // A top-level field in which whatever the member adds is drift, since an addition grants access.
  std::string_view exclusive_field;
  // Deleting it loses data, so a change of placement keeps it.
  bool holds_data = false;
  // Deleting it deletes other objects.
  bool contains_others = false;
  // No feature gate covers any of its fields, so the reply to an apply need not bring the whole object back.
  bool keeps_all_fields = false;
  // Null for a kind whose status is not read.
  void (*assess_health)(const HealthCheck& check) = nullptr;
  // Gives the hub's status from the members', or null to leave it as it is.
  api::Json (*aggregate_status)(const StatusAggregation& all) = nullptr;
  // It has no annotation if the kind's count cannot be divided.
  Divisible division;
  // What `kubectl rollout history` reads for it.
  std::string_view history_resource;
  bool custom = false;
};

inline constexpr std::string_view kSentAnnotation = "federation.kubernetes.io/sent";

inline constexpr std::string_view kJobs = "jobs.batch";
inline constexpr std::string_view kReplicaSets = "replicasets.apps";
inline constexpr std::string_view kStatefulSets = "statefulsets.apps";
// Any of these in a member owns the replicas of its target.
inline constexpr std::string_view kAutoscalers = "horizontalpodautoscalers.autoscaling";
inline constexpr std::string_view kAutoscalersVersion = "autoscaling/v2";

[[nodiscard]] const KindRules& RulesFor(std::string_view resource);

// Whether the object never leaves the hub, whatever its annotations say.
[[nodiscard]] bool IsLocal(const api::Key& key, const api::Json& object);

// Null for any other kind.
[[nodiscard]] const Divisible* FindDivisible(std::string_view resource);
[[nodiscard]] bool IsPreferencesAnnotation(std::string_view key);

// The rows behind RulesFor, each from the file of that name.
[[nodiscard]] std::vector<KindRules> BatchKinds();
[[nodiscard]] std::vector<KindRules> CoreKinds();
[[nodiscard]] std::vector<KindRules> ExtensionKinds();
[[nodiscard]] std::vector<KindRules> NetworkKinds();
[[nodiscard]] std::vector<KindRules> WorkloadKinds();
// For any kind that is not built in.
[[nodiscard]] KindRules CustomKindRules();

}  // namespace kubefed::sync
