#pragma once

#include <map>
#include <string>

namespace kubefed::server {

// Counts the bytes of the bodies that are being read, handled or written, by the user that they are for. A
// user who fills the budget, say with connections that have stopped reading, is refused more. The others are
// not.
class BodyBudget {
 public:
  // Counts bytes for as long as it lives.
  class Reservation {
   public:
    Reservation(BodyBudget& budget, const std::string& user, size_t bytes)
        : budget_(budget), user_(user), bytes_(bytes) {
      budget_.total_ += bytes_;
      if (bytes_ > 0) budget_.by_user_[user_] += bytes_;
    }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() {
      budget_.total_ -= bytes_;
      if (bytes_ == 0) return;
      const auto held = budget_.by_user_.find(user_);
      held->second -= bytes_;
      if (held->second == 0) budget_.by_user_.erase(held);
    }

   private:
    BodyBudget& budget_;
    const std::string& user_;
    size_t bytes_;
  };

  explicit BodyBudget(size_t limit) : limit_(limit) {}

  // Past the limit, each user still gets a thirty-second of it, up to twice the limit in all.
  [[nodiscard]] bool Allows(const std::string& user, size_t bytes) const {
    if (total_ + bytes <= limit_) return true;
    const auto held = by_user_.find(user);
    return total_ + bytes <= 2 * limit_ && (held == by_user_.end() ? 0 : held->second) + bytes <= limit_ / 32;
  }

 private:
  size_t limit_;
  size_t total_ = 0;
  std::map<std::string, size_t> by_user_;
};

}  // namespace kubefed::server
