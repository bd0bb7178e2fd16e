#pragma once

#include <map>
#include <string>
#include <vector>

#include "e2e/harness/api_client.h"
#include "e2e/harness/fault_proxy.h"
#include "e2e/harness/workstation.h"

namespace kubefed::e2e {

// Every object of every kind that the server stores, by path, but for Events and Leases.
using Snapshot = std::map<std::string, std::string>;
[[nodiscard]] Snapshot TakeSnapshot(const client::Endpoint& server);
// Lines like "+ PATH", "- PATH" and "~ PATH".
[[nodiscard]] std::vector<std::string> ChangesSince(const Snapshot& before, const client::Endpoint& server);

// Runs the command, and kills it when the servers behind the proxies have carried out `count` of its writes,
// before it hears of the last. False if it made fewer, and succeeded.
bool KillAfterWrite(int count, const Workstation& machine, const Arguments& command,
                    const std::vector<FaultProxy*>& proxies);

// Kills the process after `delay`. False if it had succeeded by then.
bool KillAfter(base::Duration delay, Process& process);

// Runs a command that must fail, and returns its stderr.
[[nodiscard]] std::string FailureOf(Workstation& machine, const Arguments& command);

}  // namespace kubefed::e2e
