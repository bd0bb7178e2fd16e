#pragma once

#include <string>
#include <vector>

#include "federation/client/transport.h"

// What a server says that it serves. Failures are thrown as api::StatusError.
namespace kubefed::client {

struct ServedResource {
  std::string api_version;
  std::string resource;  // As in api::Key.
  std::string kind;
  std::vector<std::string> names;  // Plural, singular and short.
  bool namespaced = false;
  // It can be listed and deleted, so its objects are stored and not computed.
  bool stored = false;
};

// Every apiVersion, each group's preferred one first.
base::Task<std::vector<std::string>> DiscoverVersions(Transport& transport);
// Without subresources.
base::Task<std::vector<ServedResource>> DiscoverResources(Transport& transport, std::string api_version);
// An apiVersion in which the resource is served, or an empty string.
base::Task<std::string> DiscoverVersionOf(Transport& transport, std::string resource);

}  // namespace kubefed::client
