#pragma once

#include <set>

#include "federation/api/plan.h"
#include "federation/registry/computed_request.h"
#include "federation/registry/registry.h"
#include "federation/registry/rules/write.h"

namespace kubefed::sync {

// What one of a plan's writes would do in the hub.
struct DryWrite {
  api::Key key;
  api::PlanAction action = api::PlanAction::kCreate;
  // Null if it is deleted or refused. Removals that only lack a confirmation have both this and a refusal.
  api::ObjectPtr object;
  std::vector<api::FieldChange> fields;
  std::string refusal;
  std::vector<std::string> warnings;
};

// Tries writes as the caller, with RBAC and admission. A Namespace or definition counts for those after it.
class DryWriter {
 public:
  DryWriter(registry::Registry& registry, const registry::ComputedRequest& caller,
            const api::PlanRequest& request)
      : registry_(registry), caller_(caller), request_(request) {}

  base::Task<DryWrite> Apply(api::Json object);
  base::Task<DryWrite> Change(const api::ClusterChange& change);

  // Of the definitions among the writes.
  [[nodiscard]] const std::vector<api::KindPtr>& Kinds() const { return kinds_; }

 private:
  [[nodiscard]] api::KindPtr KindOf(const api::Json& object) const;
  void Require(std::string_view verb, const api::Key& key) const;
  base::Task<> Put(registry::Write write, DryWrite& tried);

  registry::Registry& registry_;
  const registry::ComputedRequest& caller_;
  const api::PlanRequest& request_;
  std::vector<api::KindPtr> kinds_;
  std::set<std::string> new_namespaces_;
};

// What `kubectl apply` without --server-side makes of `live`, which may be null.
[[nodiscard]] api::Json ApplyOnClient(const api::Kind& kind, const api::Json& live, api::Json manifest);

}  // namespace kubefed::sync
