#pragma once

#include <string>
#include <vector>

#include "federation/store/etcd/etcd_maintenance.h"
#include "kubefed/cli/steps.h"
#include "kubefed/install/data_folder.h"

// What commands need for a federation whose store is in etcd.
namespace kubefed::cli {

struct EtcdOptions {
  std::vector<std::string> servers;
  std::string prefix;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
};
[[nodiscard]] std::vector<Option> EtcdFlags(EtcdOptions& options);

// For the flags of any etcd. Both throw if it could not work.
void CheckEtcdServer(const std::string& server, bool has_certificates);
[[nodiscard]] std::string ReadPemFile(const std::string& path);

// Checks the flags, and records them and the content of their files. What they don't mention stays.
[[nodiscard]] Identity WithEtcdFlags(Identity identity, const EtcdOptions& options);
// Throws if settings that were `recorded` lead to another store than `wanted` does.
void RequireSameStore(const FederationConfig& recorded, const FederationConfig& wanted);

// A federation's place in etcd, for as long as this lives.
class EtcdConnection {
 public:
  EtcdConnection(base::EventLoop& loop, const Identity& identity);
  [[nodiscard]] const store::EtcdPlace& Place() const { return place_; }

 private:
  client::Etcd etcd_;
  store::EtcdPlace place_;
};

// Makes an empty store, unless there is one.
void CreateInEtcd(base::EventLoop& loop, const Identity& identity);
// It keeps a reference to the place.
[[nodiscard]] Step AwaitNoReplica(Session& session, const store::EtcdPlace& place);
[[nodiscard]] Step RemoveFromEtcd(Session& session, const Identity& identity);

}  // namespace kubefed::cli
