#pragma once

#include <string_view>

#include "federation/api/object.h"

namespace kubefed::sync {

// Where a kind needs more than a server-side apply of what the user wrote.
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
  std::string_view whole;
  // Deleting it loses data, so a change of placement keeps it.
  bool holds_data = false;
  // Deleting it deletes other objects.
  bool contains_others = false;
  // No feature gate covers any of its fields, so the reply to an apply need not bring the whole object back.
  bool keeps_all_fields = false;
};

inline constexpr std::string_view kSentAnnotation = "federation.kubernetes.io/sent";

inline constexpr std::string_view kJobs = "jobs.batch";
inline constexpr std::string_view kStatefulSets = "statefulsets.apps";
// Any of these in a member owns the replicas of its target.
inline constexpr std::string_view kAutoscalers = "horizontalpodautoscalers.autoscaling";
inline constexpr std::string_view kAutoscalersVersion = "autoscaling/v2";

// All defaults for a kind with no row.
[[nodiscard]] const KindRules& RulesFor(std::string_view resource);

// Whether the object never leaves the hub, whatever its annotations say.
[[nodiscard]] bool IsLocal(const api::Key& key, const api::Json& object);

}  // namespace kubefed::sync
