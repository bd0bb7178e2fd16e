#include "e2e/sync/balancer.h"

#include <csignal>

#include <fmt/core.h>

#include "e2e/harness/os/places.h"
#include "e2e/harness/os/wait.h"
#include "federation/base/files.h"

namespace kubefed::e2e {

Balancer::Balancer(Member& member, base::Duration idle_timeout)
    : folder_(ScratchOnDisk()), endpoint_(member.Endpoint()) {
  const std::string front = fmt::format("127.0.0.1:{}", FreePort());
  base::WritePrivateFile(
      folder_.Path() / "haproxy.cfg",
      fmt::format(R"(
global
  nbthread 1
  maxconn 1000
listen member
  mode tcp
  bind {0}
  timeout connect 5s
  timeout client {1}ms
  timeout server {1}ms
  server member {2}
)",
                  front, std::chrono::ceil<std::chrono::milliseconds>(idle_timeout).count(),
                  endpoint_.server.substr(endpoint_.server.rfind('/') + 1)));
  endpoint_.server = "https://" + front;
  Start();
}

void Balancer::Start() {
  processes_.emplace_back(
      Launch{.arguments = {"/usr/sbin/haproxy", "-db", "-f", folder_.Path() / "haproxy.cfg"}});
  Eventually("the balancer answers", [&] { return ApiClient(endpoint_).Send({.target = "/readyz"}).Ok(); });
}

void Balancer::SilenceConnections() {
  // SIGTTOU makes HAProxy stop listening, and SIGSTOP then leaves its connections open with nobody serving
  // them.
  processes_.back().Signal(SIGTTOU);
  Eventually("it has stopped listening",
             [&] { return ApiClient(endpoint_).Send({.target = "/readyz"}).code == 0; });
  processes_.back().Signal(SIGSTOP);
  Start();
}

}  // namespace kubefed::e2e
