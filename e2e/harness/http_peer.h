#pragma once

#include <functional>
#include <memory>
#include <string>

#include "e2e/harness/os/descriptor.h"
#include "federation/client/transport.h"

struct ssl_st;

namespace kubefed::e2e {

// One end of a TLS connection that carries HTTP/1.1, for the fault proxy. It blocks, and throws Closed
// when the connection ends.
class HttpPeer {
 public:
  struct Closed : std::exception {};

  struct Request {
    std::string method;
    std::string target;
    std::string headers;  // Whole lines, but for those that frame the body.
    std::string body;
  };

  struct Piece {
    int code = 0;
    std::string headers;  // As in a Request.
    std::string body;     // What has come since the last piece.
    bool last = false;
  };

  // Called whenever a read has had nothing for a moment. It may throw.
  using Idle = std::function<void()>;

  static HttpPeer Accept(Descriptor socket);
  // To a loopback port, with the endpoint's client certificate if it has one.
  static HttpPeer Connect(const client::Endpoint& server, const Idle& idle);

  HttpPeer(HttpPeer&&) noexcept;
  ~HttpPeer();

  Request ReadRequest(const Idle& idle);
  void WriteRequest(const Request& request);
  // Returns when the header is whole, and then whenever more of the body has come.
  Piece ReadReply(const Idle& idle);
  void Write(std::string_view bytes);
  [[nodiscard]] bool HungUp() const;

 private:
  HttpPeer(Descriptor socket, bool server);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kubefed::e2e
