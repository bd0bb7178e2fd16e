#pragma once

#include <cerrno>
#include <system_error>
#include <utility>

#include <netinet/in.h>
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

}  // namespace kubefed::e2e
