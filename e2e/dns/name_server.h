#pragma once

#include <optional>
#include <set>

#include "e2e/harness/etcd.h"

namespace kubefed::e2e {

// A real CoreDNS on loopback, with the manual's Corefile and an etcd of its own.
class NameServer {
 public:
  struct Answer {
    // Sorted and joined by spaces: the addresses, and the aliases that lead to them.
    std::string targets;
    std::set<uint32_t> ttls;
  };

  NameServer();

  // For A and for AAAA.
  [[nodiscard]] Answer Ask(const std::string& name) const;
  void Await(const std::string& name, const std::string& targets) const;

  Etcd& Store() { return etcd_; }
  // Calls "range", "put" or "deleterange" in etcd. With `prefix`, for all the keys that start so.
  api::Json Call(const std::string& method, const std::string& key, bool prefix = false,
                 const std::string& value = "");

 private:
  [[nodiscard]] std::string Exchange(const std::string& name, int type) const;

  Etcd etcd_{ScratchInMemory()};
  base::TempDirectory folder_{ScratchOnDisk()};
  uint16_t port_ = FreePort();
  std::optional<Process> process_;
};

}  // namespace kubefed::e2e
