#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "federation/client/transport.h"

namespace kubefed::e2e {

struct ProxiedRequest {
  std::string method;
  std::string target;  // Without the proxy's path prefix.
  std::string body;

  [[nodiscard]] bool IsWrite() const { return method != "GET"; }
  [[nodiscard]] bool IsWatch() const { return Mentions("watch=true") || Mentions("watch=1"); }
  [[nodiscard]] bool Mentions(std::string_view text) const { return target.contains(text); }
};

// What happens to one request.
struct Fault {
  enum class Action {
    kForward,
    kAnswer,     // With `code`; the server never sees it.
    kHang,       // No answer, until Heal closes the connection; the server never sees it.
    kDropReply,  // The server carries it out, and the connection closes in place of the reply.
    kCutReply,   // The same, halfway through the first piece of the reply's body.
    kHold,       // The connection closes, and the server gets the request at DeliverHeld.
  };
  Action action = Action::kForward;
  int code = 500;
  int retry_after_seconds = 0;
  std::string body;        // Of the answer. Empty: a Status with the code.
  base::Duration delay{};  // Before any of these.
};

// Stands in front of an API server on loopback, ends TLS and speaks HTTP/1.1. Tokens pass through it; it
// shows the server's endpoint's client certificate, never the caller's. Callbacks run on its threads, one at
// a time: give them an ApiClient of their own. They must not throw, or call Refuse, Heal or Redirect, which
// wait for those threads.
class FaultProxy {
 public:
  // With a prefix such as "/k8s/clusters/a", it serves only below that path.
  explicit FaultProxy(const client::Endpoint& server, std::string path_prefix = "");
  ~FaultProxy();

  // The server's endpoint, by way of the proxy.
  [[nodiscard]] client::Endpoint Endpoint() const;

  // Decides the fate of each later request.
  void SetRule(std::function<Fault(const ProxiedRequest&)> rule);
  // Runs when the server has answered a write, before the client hears of it.
  void AfterWrite(std::function<void(const ProxiedRequest&, int code)> callback);

  // Closes every connection and refuses new ones.
  void Refuse();
  // Takes connections and answers no request; running watches fall silent.
  void Hang();
  // The connections that are open now stay open, and never carry another byte. New ones work.
  void SilenceConnections();
  // Ends each running watch, as a server does at its timeout.
  void CloseWatches();
  // Ends Refuse and Hang, drops the rule, and closes the connections that hang or were silenced.
  void Heal();
  // Closes every connection, and leads new ones to another server.
  void Redirect(const client::Endpoint& server);

  [[nodiscard]] size_t Held() const;
  // Returns the server's codes.
  std::vector<int> DeliverHeld();

  // Every request that has arrived, whatever became of it.
  [[nodiscard]] std::vector<ProxiedRequest> Requests() const;
  [[nodiscard]] size_t OpenConnections() const;

 private:
  class Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace kubefed::e2e
