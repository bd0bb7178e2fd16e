#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "federation/base/event_loop.h"
#include "federation/server/http/http.h"

namespace kubefed::cli {

struct BrowserRequest {
  std::string method;
  std::string target;
  std::string host;
  std::string authorization;
  std::string fetch_site;  // Sec-Fetch-Site: how the page that asks is related to ours.
};

// Plain HTTP on 127.0.0.1, one request with no body to a connection.
class LoopbackServer {
 public:
  using Handler = std::function<base::Task<server::Response>(BrowserRequest)>;

  // With port zero, on any free one. Throws if it cannot listen.
  LoopbackServer(base::EventLoop& loop, uint16_t port, Handler handler);
  ~LoopbackServer();

  [[nodiscard]] uint16_t Port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace kubefed::cli
