#pragma once

#include <map>
#include <span>

#include "e2e/bench/shapes.h"
#include "e2e/bench/usage.h"
#include "federation/api/schema/object.h"
#include "federation/base/event_loop.h"

namespace kubefed::e2e {

inline constexpr size_t kClients = 16;
// For each member. An API server takes this many faster than sixteen, since it batches them.
inline constexpr size_t kDirectClients = 64;

// The loop on which all of the load and all of the watching runs.
base::EventLoop& Loop();

// An API server, as the load reaches it.
class Server {
 public:
  explicit Server(client::Endpoint target);

  api::Json Call(client::Request request) const;
  // It grows by one with each write to the server's store.
  [[nodiscard]] api::Revision CurrentRevision() const;
  void CreateNamespace(const std::string& name) const;
  // Waits until a GET of the path succeeds.
  void Await(const std::string& path) const;

  client::Endpoint endpoint;
  std::unique_ptr<client::Transport> transport;
};
using Servers = std::span<const Server>;

// The requests to write a resource that the servers have answered, also those that changed nothing.
// Throws if there are none, so that a count of the wrong thing cannot pass for a quiet fleet.
[[nodiscard]] double WriteRequests(Servers servers, std::string_view resource);

// Sends each of `count` requests to each server, `clients` at a time. Throws at the first failure.
void Drive(Servers servers, size_t count, const std::function<client::Request(size_t)>& make,
           size_t clients = kClients);
void Drive(const Server& server, size_t count, const std::function<client::Request(size_t)>& make,
           size_t clients = kClients);

// Learns from the servers' own watches when each write has reached them.
class Arrivals {
 public:
  static constexpr int kDeleted = -1;

  // Returns when every watch is running.
  Arrivals(Servers servers, const Objects& objects);

  // Waits until each server has `count` objects at the turn. Returns when the last one came.
  base::Instant Await(int turn, size_t count);
  // Seconds from the start of `write` until then.
  double Time(int turn, size_t count, const std::function<void()>& write);
  [[nodiscard]] size_t Arrived(int turn) { return turns_[turn].copies; }

 private:
  struct Turn {
    size_t copies = 0;
    base::Instant latest;
  };

  base::Task<> Watch(const Server& server, std::string collection);
  void RunUntil(const std::function<bool()>& done);

  size_t servers_;
  size_t started_ = 0;
  size_t events_ = 0;
  std::map<int, Turn> turns_;
  std::string failure_;
  base::Signal changed_{Loop()};
  base::TaskGroup watches_;
};

// The milliseconds that each of `count` updates, made one at a time after a pause, takes to reach every
// server. `write` is given the turn, from `first_turn` up.
std::vector<double> Latencies(Arrivals& arrivals, int first_turn, size_t count, base::Duration pause,
                              const std::function<void(int turn)>& write);

}  // namespace kubefed::e2e
