#pragma once

#include "federation/api/schema/object.h"
#include "federation/client/client.h"

namespace kubefed::e2e {

namespace detail {
struct OwnLoop {
  base::EventLoop own_loop;
};
}  // namespace detail

// The blocking JSON client (Get, Find, Create, Apply, MergePatch, Delete, Send) with a loop of its own, so
// that each thread can have one.
class ApiClient : private detail::OwnLoop, public client::Client {
 public:
  explicit ApiClient(client::Endpoint endpoint) : Client(own_loop, std::move(endpoint)) {}

  [[nodiscard]] bool Has(const std::string& path) { return Find(path).has_value(); }
  // Where the object belongs, by the server's discovery. `ns` stands in for a namespace that it lacks.
  [[nodiscard]] api::Key KeyOf(const api::Json& object, std::string_view ns = "default");
  // Creates each document of a YAML or JSON manifest, and returns the path of the last.
  std::string CreateAll(std::string_view manifest, std::string_view ns = "default");
};

}  // namespace kubefed::e2e
