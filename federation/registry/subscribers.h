#pragma once

#include <functional>
#include <list>
#include <memory>

namespace kubefed::registry {

// Calls end when the last copy of it goes.
using Subscription = std::shared_ptr<void>;

// Callbacks, in the order they were added. None may drop its own subscription while it runs.
template <typename... Args>
class Subscribers {
 public:
  [[nodiscard]] Subscription Add(std::function<void(Args...)> callback) {
    const auto slot = callbacks_->insert(callbacks_->end(), std::move(callback));
    return Subscription(&*slot, [list = callbacks_, slot](void*) { list->erase(slot); });
  }

  void Notify(Args... args) const {
    for (const auto& callback : *callbacks_) callback(args...);
  }

 private:
  // Shared, so that a subscription may outlive this.
  std::shared_ptr<std::list<std::function<void(Args...)>>> callbacks_ =
      std::make_shared<std::list<std::function<void(Args...)>>>();
};

}  // namespace kubefed::registry
