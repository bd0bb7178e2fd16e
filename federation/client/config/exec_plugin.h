#pragma once

#include <filesystem>

#include "federation/client/transport.h"

namespace kubefed::client {

// Runs the credential plugin that a kubeconfig user's `exec` describes, and puts what it gives in `endpoint`.
// `cluster` is the kubeconfig's entry, and `folder` that of the file which names the plugin.
void RunExecPlugin(const api::Json& exec, const api::Json& cluster, const std::filesystem::path& folder,
                   Endpoint& endpoint);

}  // namespace kubefed::client
