#pragma once

#include <optional>
#include <vector>

#include "e2e/harness/os/process.h"
#include "federation/base/event_loop.h"
#include "federation/base/temp_directory.h"
#include "federation/client/etcd/etcd.h"

namespace kubefed::e2e {

// Real etcd nodes on loopback that speak only TLS and demand a client certificate. Ready when constructed.
class EtcdCluster {
 public:
  explicit EtcdCluster(size_t size, const std::filesystem::path& parent = ScratchInMemory());

  [[nodiscard]] const client::EtcdAccess& Access() const { return access_; }
  // Those of `kubefed init` and `kubefed restore`, which kube-apiserver takes too.
  [[nodiscard]] Arguments Flags() const;

  void Kill(size_t node);
  void Start(size_t node);
  void Freeze(size_t node);
  void Thaw(size_t node);
  // Until every node answers a read.
  void AwaitReady();

  // Every key under the prefix, with its value.
  [[nodiscard]] api::StringMap Dump(const std::string& prefix);
  // Writes a key of another program's, and drops all history before that.
  void CompactAll();

 private:
  struct Node {
    std::string peer_url;
    std::optional<Process> process;
  };

  [[nodiscard]] std::string File(const std::string& name) const { return folder_.Path() / name; }

  base::TempDirectory folder_;
  client::EtcdAccess access_;
  std::vector<Node> nodes_;
  base::EventLoop loop_;
};

}  // namespace kubefed::e2e
