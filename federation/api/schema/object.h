#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>

#include "federation/api/json/json.h"

namespace kubefed::api {

using Revision = int64_t;

// Names an object in every version of its kind.
struct Key {
  std::string resource;  // "secrets", "ingresses.networking.k8s.io"
  std::string ns;        // Empty for a cluster-scoped kind.
  std::string name;

  auto operator<=>(const Key&) const = default;
};

// A stored object. It never changes, so readers, watchers and syncers share it.
struct Object {
  Key key;
  std::string api_version;  // The one that it was written in.
  std::string uid;
  Revision revision = 0;
  StringMap labels;
  bool deleting = false;
  std::string bytes;  // JSON, with its resourceVersion.
  // How many of them follow the metadata, so that each metadata watcher need not look for its end.
  size_t after_metadata = 0;

  [[nodiscard]] Json Parse() const { return ParseJson(bytes); }
};
using ObjectPtr = std::shared_ptr<const Object>;

}  // namespace kubefed::api
