#pragma once

#include <optional>
#include <string>

#include "federation/client/client.h"
#include "kubefed/cli/command.h"
#include "kubefed/cli/session.h"

// The namespace that holds a hub's account in a member, or the hub itself in a host cluster. Several
// federations, and other people, may share it. If kubefed made it, the last to leave removes it.
namespace kubefed::cli {

[[nodiscard]] Option SystemNamespaceFlag(std::string& name);
[[nodiscard]] api::Json NamespaceObject(std::string_view name);

void EnsureNamespace(Session& session, client::Client& cluster, const std::string& name);

struct Label {
  std::string key;
  std::string value;

  [[nodiscard]] std::string Selector() const { return key + "=" + value; }
  [[nodiscard]] bool IsOn(const api::Json& object) const;
};

// None if kubefed made it and it holds only objects with the label.
[[nodiscard]] std::optional<std::string> WhyKeepNamespace(Session& session, client::Client& cluster,
                                                          const api::Json& ns, const Label& ours);
// Ends the open step, saying why if the namespace stays.
void RemoveNamespaceIfUnused(Session& session, client::Client& cluster, const std::string& name,
                             const Label& ours);

}  // namespace kubefed::cli
