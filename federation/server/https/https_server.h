#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "federation/auth/certificates.h"
#include "federation/base/event_loop.h"
#include "federation/server/api.h"

namespace kubefed::server {

struct HttpsOptions {
  std::string host = "127.0.0.1";
  uint16_t port = 0;      // Zero: any free one.
  std::string authority;  // PEM. Its client certificates are accepted.
  // Called at the start, and again when that certificate is due for renewal.
  std::function<auth::KeyPair()> issue_certificate;

  size_t max_connections = 4000;
  // Of the bodies that are being read, handled or written.
  size_t max_buffered_bytes = size_t{128} * 1024 * 1024;
  base::Duration handshake_timeout = std::chrono::seconds(10);
  // Until the next request's header is whole.
  base::Duration idle_timeout = std::chrono::seconds(120);
  // For a body, a reply or a piece of a watch.
  base::Duration transfer_timeout = std::chrono::seconds(60);
};

// Serves an Api over HTTP/1.1 and TLS, from now until it is drained or destroyed.
class HttpsServer {
 public:
  // Throws if it cannot listen.
  HttpsServer(base::EventLoop& loop, Api& api, HttpsOptions options);
  ~HttpsServer();

  [[nodiscard]] uint16_t Port() const;
  // Stops listening, ends watches, and waits a few seconds at most for the requests under way.
  base::Task<> Drain();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace kubefed::server
