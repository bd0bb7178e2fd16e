#include "e2e/bench/delay_line.h"

#include <array>
#include <deque>

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "e2e/bench/usage.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

void Carry(const std::stop_token& stop, int from, int to, base::Duration delay) {
  const int on = 1;
  setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::deque<std::pair<base::Instant, std::string>> travelling;
  std::array<char, 65536> block{};
  for (pollfd event{from, POLLIN}; !stop.stop_requested() && (event.fd >= 0 || !travelling.empty());) {
    const auto wait = travelling.empty()
                          ? 50ms
                          : std::chrono::ceil<std::chrono::milliseconds>(travelling.front().first - Now());
    if (poll(&event, 1, static_cast<int>(std::max(wait, 0ms).count())) > 0) {
      const ssize_t size = read(from, block.data(), block.size());
      if (size > 0) travelling.emplace_back(Now() + delay, std::string(block.data(), size));
      if (size <= 0) event.fd = -1;
    }
    for (; !travelling.empty() && travelling.front().first <= Now(); travelling.pop_front())
      send(to, travelling.front().second.data(), travelling.front().second.size(), MSG_NOSIGNAL);
  }
  shutdown(to, SHUT_RDWR);
}

}  // namespace

DelayLine::DelayLine(client::Endpoint server, base::Duration one_way)
    : server_(std::move(server)),
      one_way_(one_way),
      acceptor_([this](const std::stop_token& stop) { Accept(stop); }) {}

client::Endpoint DelayLine::Endpoint() const {
  client::Endpoint endpoint = server_;
  endpoint.server = fmt::format("https://127.0.0.1:{}", port_);
  return endpoint;
}

void DelayLine::Accept(const std::stop_token& stop) {
  AcceptUntil(stop, listener_, [&](Descriptor client) {
    Descriptor server = TcpSocket();
    if (!OnLoopback(connect, server, PortOf(server_.server))) return;
    directions_.emplace_back(Carry, client.Get(), server.Get(), one_way_);
    directions_.emplace_back(Carry, server.Get(), client.Get(), one_way_);
    sockets_.push_back(std::move(client));
    sockets_.push_back(std::move(server));
  });
}

}  // namespace kubefed::e2e
