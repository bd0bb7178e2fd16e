#include "e2e/bench/load.h"

#include <sstream>
#include <unordered_map>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include "e2e/harness/os/wait.h"
#include "federation/client/call.h"
#include "federation/client/curl_transport.h"
#include "federation/client/watch.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

// How long nothing may arrive before a measurement fails.
constexpr auto kPatience = 2min;

base::Task<> SendInTurn(Servers servers, size_t count, const std::function<client::Request(size_t)>& make,
                        size_t& next) {
  while (next < count * servers.size()) {
    const size_t job = next++;
    client::Request request = make(job / servers.size());
    request.timeout = kPatience;
    const Server& server = servers[job % servers.size()];
    const client::Response response = co_await server.transport->Send(std::move(request));
    if (!response.Ok()) throw std::runtime_error(server.endpoint.server + ": " + response.Failure().message);
  }
}

std::string VersionOf(const api::Json& list) {
  return std::string(api::StringAt(list, {"metadata", "resourceVersion"}));
}

}  // namespace

base::EventLoop& Loop() {
  static base::EventLoop loop;
  return loop;
}

Server::Server(client::Endpoint target)
    : endpoint(std::move(target)), transport(client::CurlConnector(Loop())(endpoint)) {}

api::Json Server::Call(client::Request request) const {
  return Loop().Run(client::Call(*transport, std::move(request)));
}

api::Revision Server::CurrentRevision() const {
  return std::stoll(VersionOf(Call({.target = "/api/v1/namespaces?limit=1"})));
}

void Server::CreateNamespace(const std::string& name) const {
  Call({.method = "POST",
        .target = "/api/v1/namespaces",
        .body = fmt::format(R"({{"apiVersion":"v1","kind":"Namespace","metadata":{{"name":"{}"}}}})", name)});
}

void Server::Await(const std::string& path) const {
  Eventually(endpoint.server + " has " + path, [&] { return Call({.target = path}).is_object(); }, kPatience);
}

double WriteRequests(Servers servers, std::string_view resource) {
  const std::string label = fmt::format(R"(resource="{}")", resource);
  double sum = 0;
  for (const Server& server : servers) {
    const client::Response page =
        Loop().Run(server.transport->Send({.target = "/metrics", .accept = "text/plain"}));
    if (!page.Ok()) throw std::runtime_error(server.endpoint.server + ": " + page.Failure().message);
    std::istringstream lines(page.body);
    for (std::string line; std::getline(lines, line);) {
      const auto has_verb = [&](std::string_view verb) {
        return boost::icontains(line, fmt::format(R"(verb="{}")", verb));
      };
      const bool counts =
          line.starts_with("apiserver_request_total{") || line.starts_with("kubefed_requests_total{");
      if (counts && boost::contains(line, label) &&
          std::ranges::none_of(std::array{"get", "list", "watch"}, has_verb))
        sum += std::stod(line.substr(line.rfind(' ')));
    }
  }
  if (sum == 0) throw std::runtime_error(fmt::format("the servers' metrics show no write of {}", resource));
  return sum;
}

void Drive(Servers servers, size_t count, const std::function<client::Request(size_t)>& make,
           size_t clients) {
  size_t next = 0;
  std::vector<base::Task<>> senders(std::min(clients, count * servers.size()));
  for (auto& sender : senders) sender = SendInTurn(servers, count, make, next);
  for (auto& sender : senders) Loop().Run(std::move(sender));
}

void Drive(const Server& server, size_t count, const std::function<client::Request(size_t)>& make,
           size_t clients) {
  Drive(Servers(&server, 1), count, make, clients);
}

Arrivals::Arrivals(Servers servers, const Objects& objects) : servers_(servers.size()) {
  for (size_t i = 0; i < servers_; ++i) {
    watches_.Spawn(Watch(servers[i], objects.Collection()));
    // A thousand hand-shakes at once would time out.
    RunUntil([&] { return started_ + kClients > i; });
  }
  RunUntil([&] { return started_ == servers_; });
}

base::Task<> Arrivals::Watch(const Server& server, std::string collection) {
  std::unordered_map<std::string, int> seen;
  client::Watch watch{.target = collection, .metadata_only = true};
  watch.on_alive = [this, first = true]() mutable {
    if (std::exchange(first, false)) ++started_;
    changed_.Notify();
  };
  watch.on_event = [&](const api::Json& object, bool deleted) {
    ++events_;
    const std::string_view written = api::StringAt(object, {"metadata", "annotations", kTurnAnnotation});
    if (written.empty()) return;
    const int turn = deleted ? kDeleted : std::stoi(std::string(written));
    const auto [entry, added] =
        seen.try_emplace(std::string(api::StringAt(object, {"metadata", "name"})), turn);
    if (added || std::exchange(entry->second, turn) != turn) turns_[turn] = {turns_[turn].copies + 1, Now()};
    changed_.Notify();
  };
  try {
    const api::Json list = co_await client::Get(*server.transport, collection + "?limit=1");
    co_await client::Follow(*server.transport, Loop(), watch, VersionOf(list));
    failure_ = "the watch of " + server.endpoint.server + " fell behind";
  } catch (const api::StatusError& error) {
    failure_ = fmt::format("the watch of {} failed: {}", server.endpoint.server, error.what());
  }
  changed_.Notify();
}

void Arrivals::RunUntil(const std::function<bool()>& done) {
  while (!done()) {
    if (!failure_.empty()) throw std::runtime_error(failure_);
    const base::Instant start = Now();
    Loop().Run(changed_.WaitFor(kPatience));
    if (Now() - start >= kPatience)
      failure_ = fmt::format("copies stopped arriving after {} events", events_);
  }
}

base::Instant Arrivals::Await(int turn, size_t count) {
  RunUntil([&] { return Arrived(turn) >= count * servers_; });
  return turns_[turn].latest;
}

double Arrivals::Time(int turn, size_t count, const std::function<void()>& write) {
  const base::Instant start = Now();
  write();
  return Seconds(Await(turn, count) - start);
}

std::vector<double> Latencies(Arrivals& arrivals, int first_turn, size_t count, base::Duration pause,
                              const std::function<void(int)>& write) {
  std::vector<double> latencies;
  for (int turn = first_turn; latencies.size() < count; ++turn) {
    Loop().Run(Loop().Sleep(pause));
    latencies.push_back(1000 * arrivals.Time(turn, 1, [&] { write(turn); }));
  }
  return latencies;
}

}  // namespace kubefed::e2e
