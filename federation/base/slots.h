#pragma once

#include <cstddef>
#include <memory>

namespace kubefed::base {

// Counts the pieces of work that are under way. Each holds a Slot, which it gives back however it ends.
class Slots {
  struct Release {
    void operator()(Slots* slots) const { --slots->in_use_; }
  };

 public:
  // It must not outlive its Slots.
  using Slot = std::unique_ptr<Slots, Release>;

  Slots() = default;
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;

  [[nodiscard]] Slot Take() {
    ++in_use_;
    return Slot(this);
  }
  [[nodiscard]] size_t InUse() const { return in_use_; }

 private:
  size_t in_use_ = 0;
};

}  // namespace kubefed::base
