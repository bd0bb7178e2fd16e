#pragma once

#include <deque>

#include "sync/desired/desired_state.h"
#include "sync/desired/marks.h"

namespace kubefed::sync {

// Renders an object once for each distinct result, however many members get it. Digests are kept with the
// spec revision; bodies only while they are recent. Its members throw std::invalid_argument if an override
// fails.
class Renderer {
 public:
  Renderer(const Federation& federation, const registry::Registry& registry)
      : federation_(federation), registry_(registry) {}

  [[nodiscard]] uint64_t DigestOf(const Assignment& assignment, const api::Cluster& cluster);
  // What ObservedCopy::fields is for a copy that nobody has touched.
  [[nodiscard]] size_t FieldsOf(const Assignment& assignment, const api::Cluster& cluster);
  [[nodiscard]] api::Json ConfigOf(const Assignment& assignment, const api::Cluster& cluster);
  // The body of an apply with these preconditions. An empty uid is left out.
  [[nodiscard]] std::string BodyOf(const Assignment& assignment, const api::Cluster& cluster,
                                   std::string_view uid, std::string_view version);

  // Null if the hub has lost the kind.
  [[nodiscard]] api::KindPtr KindOf(const Assignment& assignment) const;
  // For a plan: kinds whose definitions are not stored yet.
  void Assume(std::vector<api::KindPtr> kinds) { assumed_ = std::move(kinds); }

 private:
  enum class Need { kDigest, kFields, kBody };
  RenderedVariant& Prepare(const Assignment& assignment, const api::Cluster& cluster, Need need);
  std::shared_ptr<const std::string> Keep(std::string body);

  const Federation& federation_;
  const registry::Registry& registry_;
  std::vector<api::KindPtr> assumed_;
  std::deque<std::shared_ptr<const std::string>> recent_;
  size_t recent_bytes_ = 0;
};

}  // namespace kubefed::sync
