#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubefed/membership/members.h"

// What join writes to the hub, decided from its flags and from what an earlier join left.
namespace kubefed::cli {

struct JoinOptions {
  std::string name;
  std::string context;
  std::vector<std::string> labels;
  std::vector<std::string> namespaces;
  std::string system_namespace;
  std::string secret_name;
  std::string credentials_kubeconfig;
  // The hub's route, where it is not the operator's. "none" means empty.
  client::Endpoint route;
  int confirm_removals = 0;
  bool dry_run = false;
};

struct JoinPlan {
  // Without a credential, unless one was given.
  client::Endpoint endpoint;
  JoinRecord record;
  std::string secret_name;
  std::vector<std::string> namespaces;
  bool paused = false;
};

// `earlier` is empty for a new member. `stored` is the hub's present way to it, and `own` the operator's.
[[nodiscard]] JoinPlan PlanJoin(const JoinOptions& options, const api::Cluster& earlier,
                                const client::Endpoint& stored, const client::Endpoint& own);

[[nodiscard]] api::Json CredentialsFor(const JoinOptions& options, const JoinPlan& plan);
// A merge patch, which keeps the labels that are there, if `exists`; or else the whole object.
[[nodiscard]] api::Json ClusterFor(const JoinOptions& options, const JoinPlan& plan,
                                   std::string_view cluster_id, bool exists);

}  // namespace kubefed::cli
