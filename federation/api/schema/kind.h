#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/schema/object.h"

namespace kubefed::api {

struct Schema;

// Where a kind keeps what its `scale` subresource shows, as field names from the root.
struct ScalePaths {
  std::vector<std::string> spec_replicas;
  std::vector<std::string> status_replicas;
  std::vector<std::string> selector;
};

struct PrinterColumn {
  std::string name;
  std::string type;
  std::string json_path;
  std::string description;
  int priority = 0;
};

enum class KindSource { kBuiltIn, kDefinition, kMember };

// One version of one kind.
struct Kind {
  std::string group;
  std::string version;
  std::string name;  // "Secret"
  std::string plural;
  std::string singular;
  std::vector<std::string> short_names;
  std::vector<std::string> categories;
  bool namespaced = true;
  bool has_status = false;  // As a subresource.
  std::optional<ScalePaths> scale;
  std::vector<PrinterColumn> columns;
  KindSource source = KindSource::kBuiltIn;
  bool custom = false;  // A custom resource: no strategic merge patch, no protobuf.
  std::shared_ptr<const Schema> schema;

  [[nodiscard]] std::string ApiVersion() const { return group.empty() ? version : group + "/" + version; }
  // As in Key::resource.
  [[nodiscard]] std::string Resource() const { return group.empty() ? plural : plural + "." + group; }
};
using KindPtr = std::shared_ptr<const Kind>;

// The stored kinds of the pinned Kubernetes version, and Cluster. A group's preferred version comes first.
[[nodiscard]] const std::vector<KindPtr>& BuiltInKinds();
// The served versions of a CustomResourceDefinition.
[[nodiscard]] std::vector<KindPtr> KindsOfDefinition(const Json& definition);

}  // namespace kubefed::api
