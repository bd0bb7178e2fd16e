#pragma once

#include <cerrno>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

namespace kubefed::e2e {

// Owns what a system call returned, and throws if that was a failure.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw std::system_error(errno, std::generic_category(), "cannot open a descriptor");
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int Get() const { return number_; }

 private:
  int number_;
};

// Calls bind or connect with a port of 127.0.0.1, and says whether that worked.
inline bool OnLoopback(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       uint16_t port) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return call(socket.Get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

inline Descriptor TcpSocket() { return Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

inline Descriptor ListenOnLoopback(uint16_t port) {
  Descriptor listener = TcpSocket();
  const int on = 1;
  setsockopt(listener.Get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!OnLoopback(bind, listener, port) || listen(listener.Get(), SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot listen on port " + std::to_string(port));
  return listener;
}

template <typename Admit>
void AcceptUntil(const std::stop_token& stop, const Descriptor& listener, const Admit& admit) {
  for (pollfd event{listener.Get(), POLLIN}; !stop.stop_requested();) {
    if (poll(&event, 1, 20) > 0) admit(Descriptor(accept4(listener.Get(), nullptr, nullptr, SOCK_CLOEXEC)));
  }
}

// Of "https://127.0.0.1:PORT".
inline uint16_t PortOf(const std::string& url) {
  return static_cast<uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
}

}  // namespace kubefed::e2e
