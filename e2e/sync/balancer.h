#pragma once

#include "e2e/harness/member.h"
#include "e2e/harness/os/process.h"

namespace kubefed::e2e {

// HAProxy on loopback before one member, passing TLS through as a cloud's network balancer does.
class Balancer {
 public:
  Balancer(Member& member, base::Duration idle_timeout);

  // The member's endpoint, by way of the balancer.
  [[nodiscard]] const client::Endpoint& Endpoint() const { return endpoint_; }

  // The connections that are open now stay open, and never carry another byte. New ones work.
  void SilenceConnections();

 private:
  void Start();

  base::TempDirectory folder_;
  client::Endpoint endpoint_;
  std::vector<Process> processes_;
};

}  // namespace kubefed::e2e
