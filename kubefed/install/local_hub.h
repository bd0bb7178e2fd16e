#pragma once

#include <string>

#include "kubefed/cli/steps.h"
#include "kubefed/install/data_folder.h"

// A hub that runs on this machine.
namespace kubefed::cli {

[[nodiscard]] Option DataDirFlag(std::string& data_dir);
// --data-dir, or else the folder of the federation's context.
[[nodiscard]] DataFolder FindDataFolder(Session& session, const std::string& data_dir);

// Throws unless we can listen there. For port zero, picks a free one.
[[nodiscard]] Address ReserveAddress(Address address);

// An administrator's way to the hub that needs no kubeconfig.
[[nodiscard]] client::Client ConnectLocally(Session& session, const DataFolder& folder);
// What the hub is still waiting for, as for Session::WaitFor.
[[nodiscard]] std::optional<std::string> WhyNotReady(client::Client& hub);

// These keep a reference to the session. Starting is in the background, and waits until the hub is ready.
[[nodiscard]] Step StartHub(Session& session, const DataFolder& folder);
[[nodiscard]] Step StopHub(Session& session, const DataFolder& folder);
[[nodiscard]] Step WriteLocalContext(Session& session, const DataFolder& folder, const std::string& name);

}  // namespace kubefed::cli
