#pragma once

#include <map>
#include <memory>
#include <vector>

#include "federation/api/schema/object.h"
#include "sync/kinds/health.h"
#include "sync/policy/overrides.h"

namespace kubefed::sync {

// The result of rendering an object with one set of overrides.
struct RenderedVariant {
  uint64_t digest = 0;
  std::optional<size_t> fields;  // As in ObservedCopy.
  std::weak_ptr<const std::string> body;
};

// What the user declared in one edit of an object.
struct SpecRevision {
  [[nodiscard]] static uint64_t NextId();

  api::ObjectPtr object;
  api::Revision revision = 0;
  std::vector<Override> overrides;
  // A write of status gives a new value with the same id, so that the older object's memory can be freed.
  uint64_t id = NextId();
  // The Renderer's memo, by a hash of the patches.
  mutable std::map<std::string, RenderedVariant> variants;
};
using SpecRevisionPtr = std::shared_ptr<const SpecRevision>;

// Zero for null.
[[nodiscard]] inline uint64_t IdOf(const SpecRevisionPtr& spec) { return spec ? spec->id : 0; }

// What one selected cluster is to run.
struct Assignment {
  SpecRevisionPtr spec;  // Null: no copy, since the cluster has no share.
  std::optional<int64_t> share;
  std::string patch;  // Sets the share.
  // For a Job: whether it has been seen in the cluster, whether it has finished in the hub, and how it ended
  // in the cluster.
  bool seen = false;
  bool over = false;
  StatusReportPtr outcome;

  [[nodiscard]] bool AsksTheSameAs(const Assignment& other) const;
};
// By cluster.
using Assignments = std::map<std::string, Assignment, std::less<>>;

}  // namespace kubefed::sync
