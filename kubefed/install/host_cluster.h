#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kubefed/cli/steps.h"
#include "kubefed/install/etcd_setup.h"
#include "kubefed/install/host_manifests.h"

// A hub that runs as a pod in a host cluster.
namespace kubefed::cli {

[[nodiscard]] std::vector<Option> HostFlags(HostOptions& options);
// Where federation `name` is or would be. It has no UID.
[[nodiscard]] client::FederationMark HostMark(const std::string& name, const std::string& context,
                                              const std::string& ns);

struct HostInit {
  HostOptions options;
  EtcdOptions etcd;
  std::string name;
  // Applies the flags that a hub on this machine takes too.
  std::function<FederationConfig(FederationConfig)> configure;
  bool wait = true;
  bool dry_run = false;
};
void InitInHost(Session& session, const HostInit& init);

[[nodiscard]] Identity ReadHostedIdentity(Session& session, const client::FederationMark& mark);
// Those of the hub's objects that exist. Throws if someone else's has the name.
[[nodiscard]] std::vector<api::Json> FindHostedObjects(client::Client& host, const HostedHub& hub);
// An administrator's way to the hub. None if it never had a volume, or is being removed.
[[nodiscard]] std::optional<client::Endpoint> FindHostedEndpoint(Session& session, client::Client& host,
                                                                 const HostedHub& hub);

}  // namespace kubefed::cli
