#pragma once

#include <string>
#include <vector>

#include "kubefed/install/data_folder.h"
#include "kubefed/membership/system_namespace.h"

// The objects that run a hub in a host cluster.
namespace kubefed::cli {

struct HostOptions {
  std::string context;
  std::string ns;
  std::string image;
  std::string pull_policy = "IfNotPresent";
  std::vector<std::string> pull_secrets;
  std::vector<std::string> node_selector;
  std::string service_type = "LoadBalancer";
  int port = 0;
  int replicas = 0;  // Zero: as many as there are, or else the default.
  std::string volume_size = "10Gi";
  std::string storage_class;
  // OpenShift gives each namespace a range of user IDs, and refuses a pod that asks for another.
  bool host_assigns_user = false;
};

inline constexpr std::string_view kPodListen = "0.0.0.0:8443";

// The Service, Secret, claim and Deployment share one name.
struct HostedHub {
  [[nodiscard]] static HostedHub Of(const client::FederationMark& mark) {
    return {mark.host_namespace, mark.host_name};
  }

  [[nodiscard]] Label Mark() const { return {"app.kubernetes.io/instance", name}; }
  // With nothing but its name and labels.
  [[nodiscard]] api::Json Blank(std::string_view kind) const;
  // In the order in which to delete them.
  [[nodiscard]] std::vector<api::Json> Blanks() const;

  [[nodiscard]] api::Json Service(const HostOptions& options) const;
  [[nodiscard]] api::Json Secret(const Identity& identity) const;
  [[nodiscard]] api::Json Claim(const HostOptions& options) const;
  [[nodiscard]] api::Json Deployment(const HostOptions& options, const Identity& identity) const;

  std::string ns;
  std::string name;
};

[[nodiscard]] Identity IdentityIn(const api::Json& secret);

}  // namespace kubefed::cli
