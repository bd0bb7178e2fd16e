#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "federation/api/json/reflect.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// Marks a context that leads to a hub, and says where that hub lives if this machine made it.
struct FederationMark {
  std::string uid;
  std::string data_dir;
  std::string host_context;
  std::string host_namespace;
  std::string host_name;  // Of the objects there.
  std::string clusters;   // The selector of a scoped context.
};
BOOST_DESCRIBE_STRUCT(FederationMark, (), (uid, data_dir, host_context, host_namespace, host_name, clusters))

// The entries of one context, to be written to a kubeconfig. Its cluster and user take its name.
struct ContextEntry {
  std::string name;
  Endpoint endpoint;
  std::string ns;
  FederationMark federation;
};

// kubeconfig files, merged as kubectl does: the first to define a name wins. Everything here throws
// std::runtime_error, with a message for the user.
class Kubeconfig {
 public:
  // Reads `explicit_file` if it is not empty, or else the files in KUBECONFIG, or else ~/.kube/config.
  [[nodiscard]] static Kubeconfig Load(const std::filesystem::path& explicit_file = {});
  // Files that don't exist count as empty.
  explicit Kubeconfig(const std::vector<std::filesystem::path>& files);

  [[nodiscard]] std::string CurrentContext() const;
  [[nodiscard]] std::vector<std::string> Contexts() const;
  [[nodiscard]] bool Has(std::string_view context) const;
  // Whether a context, a cluster or a user has this name, so that Put would replace it.
  [[nodiscard]] bool Uses(std::string_view name) const;
  // Each is empty if the context has none.
  [[nodiscard]] std::string NamespaceOf(std::string_view context) const;
  [[nodiscard]] FederationMark FederationOf(std::string_view context) const;

  [[nodiscard]] bool NeedsPlugin(std::string_view context) const;
  // Reads the files that the context names, and runs its exec plugin.
  [[nodiscard]] Endpoint Resolve(std::string_view context) const;

  // These rewrite files atomically, under kubectl's lock, and keep every other entry. Put sets the current
  // context only if there is none.
  void Put(const ContextEntry& entry);
  void SetCertificate(std::string_view context, std::string_view certificate, std::string_view key);
  void Remove(std::string_view context);

 private:
  struct File {
    std::filesystem::path path;
    api::Json content;
  };
  struct Entry;

  [[nodiscard]] std::optional<Entry> Lookup(std::string_view section, std::string_view name) const;
  [[nodiscard]] Entry Require(std::string_view section, std::string_view name) const;
  static void Edit(File& file, const std::function<void(api::Json&)>& edit);

  std::vector<File> files_;
};

// A whole kubeconfig with this one context.
[[nodiscard]] api::Json KubeconfigOf(const ContextEntry& entry);

}  // namespace kubefed::client
