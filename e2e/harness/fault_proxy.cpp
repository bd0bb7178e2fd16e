#include "e2e/harness/fault_proxy.h"

#include <atomic>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "e2e/harness/http_peer.h"
#include "e2e/harness/os/places.h"
#include "e2e/harness/os/wait.h"
#include "e2e/harness/tls.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using Action = Fault::Action;

std::string AnswerOf(const Fault& fault) {
  const api::Status status{.code = fault.code,
                           .message = "injected by the fault proxy",
                           .retry_after_seconds = fault.retry_after_seconds};
  const std::string body = fault.body.empty() ? api::Serialize(api::StatusToJson(status)) : fault.body;
  const std::string retry =
      fault.retry_after_seconds > 0 ? fmt::format("Retry-After: {}\r\n", fault.retry_after_seconds) : "";
  return fmt::format(
      "HTTP/1.1 {} Injected\r\nContent-Type: application/json\r\n{}Content-Length: {}\r\n\r\n{}", fault.code,
      retry, body.size(), body);
}

std::string Chunk(std::string_view bytes) { return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes); }

// A client's connection, on a thread of its own. The test steers it by the flags.
struct Connection {
  std::atomic<bool> open = true;
  std::atomic<bool> closing = false;
  std::atomic<bool> silent = false;
  std::atomic<bool> watching = false;
  std::atomic<bool> ending_watch = false;
  std::jthread thread;
};

struct WatchEnded : std::exception {};

}  // namespace

class FaultProxy::Relay {
 public:
  Relay(client::Endpoint target, std::string path_prefix)
      : server(std::move(target)), prefix(std::move(path_prefix)) {
    // OpenSSL writes to sockets that the other end may have closed.
    std::signal(SIGPIPE, SIG_IGN);
    Listen();
  }

  ~Relay() {
    acceptor = {};
    for (Connection& connection : connections) connection.closing = true;
    connections.clear();
  }

  void Listen() {
    acceptor = std::jthread([this, listener = ListenOnLoopback(port)](const std::stop_token& stop) {
      AcceptUntil(stop, listener, [this](Descriptor socket) { Admit(std::move(socket)); });
    });
  }

  void ForEachConnection(const std::function<void(Connection&)>& visit) {
    const std::lock_guard guard(mutex);
    for (Connection& connection : connections) visit(connection);
  }

  // Returns once the connections that `chosen` picks have closed.
  void Close(const std::function<bool(Connection&)>& chosen) {
    ForEachConnection(
        [&](Connection& connection) { connection.closing = connection.closing || chosen(connection); });
    Eventually("the fault proxy's connections close", [&] {
      bool closed = true;
      ForEachConnection([&](Connection& connection) { closed &= !connection.closing || !connection.open; });
      return closed;
    });
  }

  // Recursive, so that a callback may steer the proxy.
  std::recursive_mutex mutex;
  client::Endpoint server;
  const std::string prefix;
  const uint16_t port = FreePort();
  std::function<Fault(const ProxiedRequest&)> rule;
  std::function<void(const ProxiedRequest&, int)> after_write;
  std::vector<ProxiedRequest> requests;
  std::vector<HttpPeer::Request> held;
  std::atomic<bool> hanging = false;
  std::list<Connection> connections;
  std::jthread acceptor;

 private:
  class Session;
  void Admit(Descriptor socket);
};

// Carries one connection's requests to the server and back.
class FaultProxy::Relay::Session {
 public:
  Session(Relay& relay, Connection& connection, Descriptor socket)
      : relay_(relay), connection_(connection), client_(HttpPeer::Accept(std::move(socket))) {}

  void Run() {
    try {
      for (;;) Serve(client_.ReadRequest(obey_));
    } catch (const HttpPeer::Closed&) {
      return;
    }
  }

 private:
  // Does what the test has asked of this connection meanwhile.
  void Obey() {
    while (connection_.silent && !connection_.closing && !client_.HungUp()) std::this_thread::sleep_for(10ms);
    if (connection_.closing || client_.HungUp()) throw HttpPeer::Closed();
    if (connection_.watching && connection_.ending_watch.exchange(false)) throw WatchEnded();
  }

  Fault Judge(const ProxiedRequest& request) {
    const std::lock_guard guard(relay_.mutex);
    relay_.requests.push_back(request);
    target_ = relay_.server;
    if (relay_.hanging) return {.action = Action::kHang};
    return relay_.rule ? relay_.rule(request) : Fault();
  }

  void Serve(HttpPeer::Request request) {
    Obey();
    if (!request.target.starts_with(relay_.prefix + "/")) return client_.Write(AnswerOf({.code = 404}));
    request.target.erase(0, relay_.prefix.size());
    const ProxiedRequest seen{request.method, request.target, request.body};
    const Fault fault = Judge(seen);
    if (fault.action == Action::kHang) connection_.silent = true;
    const auto due = std::chrono::steady_clock::now() + fault.delay;
    for (Obey(); std::chrono::steady_clock::now() < due; Obey()) std::this_thread::sleep_for(1ms);

    if (fault.action == Action::kAnswer) return client_.Write(AnswerOf(fault));
    if (fault.action == Action::kHold) {
      const std::lock_guard guard(relay_.mutex);
      relay_.held.push_back(std::move(request));
      throw HttpPeer::Closed();
    }
    if (!server_ || server_->HungUp()) server_.emplace(HttpPeer::Connect(target_, obey_));
    server_->WriteRequest(request);
    HttpPeer::Piece first = server_->ReadReply(obey_);
    if (seen.IsWrite()) {
      const std::lock_guard guard(relay_.mutex);
      if (const auto callback = relay_.after_write) callback(seen, first.code);
    }
    if (fault.action == Action::kDropReply) throw HttpPeer::Closed();
    connection_.watching = seen.IsWatch();
    try {
      Reply(std::move(first), fault.action == Action::kCutReply);
    } catch (const WatchEnded&) {
      server_.reset();
    }
    connection_.watching = connection_.ending_watch = false;
    client_.Write(Chunk(""));
  }

  // All of the reply but its closing chunk.
  void Reply(HttpPeer::Piece piece, bool cut) {
    Obey();
    client_.Write(fmt::format("HTTP/1.1 {} Relayed\r\n{}Transfer-Encoding: chunked\r\n\r\n", piece.code,
                              piece.headers));
    for (;;) {
      if (cut && !piece.body.empty()) {
        client_.Write(Chunk(piece.body.substr(0, (piece.body.size() + 1) / 2)));
        throw HttpPeer::Closed();
      }
      if (!piece.body.empty()) client_.Write(Chunk(piece.body));
      if (piece.last) return;
      piece = server_->ReadReply(obey_);
      Obey();
    }
  }

  Relay& relay_;
  Connection& connection_;
  HttpPeer client_;
  std::optional<HttpPeer> server_;
  client::Endpoint target_;
  const HttpPeer::Idle obey_ = [this] { Obey(); };
};

void FaultProxy::Relay::Admit(Descriptor socket) {
  const std::lock_guard guard(mutex);
  connections.remove_if([](const Connection& earlier) { return !earlier.open; });
  Connection& connection = connections.emplace_back();
  connection.thread = std::jthread([this, &connection, socket = std::move(socket)]() mutable {
    Session(*this, connection, std::move(socket)).Run();
    connection.open = false;
  });
}

FaultProxy::FaultProxy(const client::Endpoint& server, std::string path_prefix)
    : relay_(std::make_unique<Relay>(server, std::move(path_prefix))) {}

FaultProxy::~FaultProxy() = default;

client::Endpoint FaultProxy::Endpoint() const {
  const std::lock_guard guard(relay_->mutex);
  return {.server = fmt::format("https://127.0.0.1:{}{}", relay_->port, relay_->prefix),
          .authority = Tls().authority.certificate,
          .token = relay_->server.token};
}

void FaultProxy::SetRule(std::function<Fault(const ProxiedRequest&)> rule) {
  const std::lock_guard guard(relay_->mutex);
  relay_->rule = std::move(rule);
}

void FaultProxy::AfterWrite(std::function<void(const ProxiedRequest&, int)> callback) {
  const std::lock_guard guard(relay_->mutex);
  relay_->after_write = std::move(callback);
}

void FaultProxy::Refuse() {
  relay_->acceptor = {};
  relay_->Close([](Connection&) { return true; });
}

void FaultProxy::Hang() {
  relay_->hanging = true;
  relay_->ForEachConnection(
      [](Connection& connection) { connection.silent = connection.silent || connection.watching; });
}

void FaultProxy::SilenceConnections() {
  relay_->ForEachConnection([](Connection& connection) { connection.silent = true; });
}

void FaultProxy::CloseWatches() {
  relay_->ForEachConnection(
      [](Connection& connection) { connection.ending_watch = connection.watching.load(); });
}

void FaultProxy::Heal() {
  SetRule(nullptr);
  relay_->hanging = false;
  relay_->Close([](Connection& connection) { return connection.silent.load(); });
  if (!relay_->acceptor.joinable()) relay_->Listen();
}

void FaultProxy::Redirect(const client::Endpoint& server) {
  {
    const std::lock_guard guard(relay_->mutex);
    relay_->server = server;
  }
  relay_->Close([](Connection&) { return true; });
}

size_t FaultProxy::Held() const {
  const std::lock_guard guard(relay_->mutex);
  return relay_->held.size();
}

std::vector<int> FaultProxy::DeliverHeld() {
  const std::lock_guard guard(relay_->mutex);
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  const HttpPeer::Idle idle = [&] {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("a held request got no answer");
  };
  std::vector<int> codes;
  for (const HttpPeer::Request& request : std::exchange(relay_->held, {})) {
    HttpPeer server = HttpPeer::Connect(relay_->server, idle);
    server.WriteRequest(request);
    codes.push_back(server.ReadReply(idle).code);
  }
  return codes;
}

std::vector<ProxiedRequest> FaultProxy::Requests() const {
  const std::lock_guard guard(relay_->mutex);
  return relay_->requests;
}

size_t FaultProxy::OpenConnections() const {
  size_t count = 0;
  relay_->ForEachConnection([&](Connection& connection) { count += connection.open ? 1 : 0; });
  return count;
}

}  // namespace kubefed::e2e
