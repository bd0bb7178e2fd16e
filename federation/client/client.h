#pragma once

#include <memory>
#include <optional>
#include <string>

#include "federation/base/event_loop.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// A blocking client, for commands and tests. It runs the loop while it waits, so never call it from a
// coroutine. Failures are thrown as api::StatusError, with code zero if no reply came. See paths.h for paths.
class Client {
 public:
  Client(base::EventLoop& loop, Endpoint endpoint);

  // Never throws. A request's timeout is cut to the one given to SetTimeout.
  Response Send(Request request);

  api::Json Get(const std::string& path);
  // None for a 404.
  std::optional<api::Json> Find(const std::string& path);
  api::Json Create(const std::string& collection, const api::Json& object);
  api::Json Replace(const std::string& path, const api::Json& object);
  api::Json MergePatch(const std::string& path, const api::Json& patch);
  // A forced server-side apply.
  api::Json Apply(const std::string& path, const api::Json& object, std::string_view manager = "kubefed");
  // False for a 404.
  bool Delete(const std::string& path, const api::Json& options = api::JsonObject());

  // For coroutines, which the caller runs on the loop.
  Transport& Connection() { return *transport_; }
  void SetTimeout(base::Duration timeout) { timeout_ = timeout; }
  [[nodiscard]] const Endpoint& Target() const { return endpoint_; }

 private:
  base::EventLoop& loop_;
  Endpoint endpoint_;
  std::unique_ptr<Transport> transport_;
  base::Duration timeout_ = std::chrono::seconds(30);
};

}  // namespace kubefed::client
