#include <algorithm>

#include <fmt/core.h>

#include "federation/base/log.h"
#include "kubefed/cli/session.h"
#include "kubefed/commands/commands.h"

namespace kubefed::cli {
namespace {

bool HasFederation(Session& session) {
  const client::Kubeconfig& config = session.Kubeconfig();
  return !session.options.context.empty() || std::ranges::any_of(config.Contexts(), [&](const auto& name) {
    return !config.FederationOf(name).uid.empty();
  });
}

void Version(Session& session, bool client_only) {
  api::Json versions;
  api::Ensure(versions, {"clientVersion", "gitVersion"}) = KUBEFED_VERSION;
  const auto print = [&] {
    if (session.PrintAsAsked(versions)) return;
    fmt::print("Client Version: {}\n", KUBEFED_VERSION);
    if (const auto server = api::StringAt(versions, {"serverVersion", "gitVersion"}); !server.empty())
      fmt::print("Server Version: {}\n", base::Printable(server));
  };
  try {
    if (!client_only && HasFederation(session))
      versions.as_object().emplace("serverVersion", session.Hub().Get("/version"));
  } catch (const std::runtime_error&) {
    print();
    throw;
  }
  print();
}

}  // namespace

Command VersionCommand() {
  auto client_only = std::make_shared<bool>(false);
  return {
      .name = "version",
      .summary = "Print the versions of this program and of the hub",
      .examples = {"kubefed version", "kubefed version --client -o json"},
      .options = {{"--client", client_only.get(), "Don't ask the hub"}},
      .run = [client_only](Session& session) { Version(session, *client_only); },
  };
}

}  // namespace kubefed::cli
