#pragma once

#include <functional>
#include <optional>
#include <string>

#include "federation/client/client.h"
#include "federation/client/config/kubeconfig.h"
#include "kubefed/cli/progress.h"

namespace kubefed::cli {

struct GlobalOptions {
  std::string kubeconfig;
  std::string context;
  std::string ns;
  std::string output;  // Empty, "json" or "yaml".
  base::Duration timeout = std::chrono::minutes(2);
};

// What one run of a command works with.
class Session {
 public:
  // Gives the unscoped endpoint of a hub's context, after renewing its certificate if that is due.
  using HubResolver = client::Endpoint (*)(Session& session, const std::string& context);

  Session(GlobalOptions global_options, HubResolver resolve_hub);

  client::Kubeconfig& Kubeconfig();
  // --context, or else the current context if it is a federation, or else the only one that is.
  std::string HubContext();
  // Never scoped, whatever the context.
  client::Client& Hub();
  client::Client Connect(client::Endpoint endpoint);
  // -n, or else the hub context's namespace, or else "default".
  std::string Namespace();

  // Writes `data` to stdout if -o was given, and says whether it did.
  [[nodiscard]] bool PrintAsAsked(const api::Json& data) const;

  // Calls `pending`, often at first and then less, until it returns nothing. What it returns is shown as
  // what we wait for, and thrown once --timeout, counted from the start of the command, has passed. So is
  // a StatusError of a server that is away or overloaded.
  void WaitFor(const std::function<std::optional<std::string>()>& pending);
  // For a request that has the hub ask its members. It is told to answer with what it has before --timeout.
  api::Json AskAtLength(client::Client& hub, client::Request request);
  // What is left of --timeout.
  [[nodiscard]] base::Duration Remaining() const;
  // For a command that does the work of several.
  void RestartTimeout() { deadline_ = loop.Now() + options.timeout; }

  const GlobalOptions options;
  base::EventLoop loop;
  Progress progress;
  // Of a command that does not throw.
  int exit_status = 0;

 private:
  HubResolver resolve_hub_;
  base::Instant deadline_;
  std::optional<client::Kubeconfig> kubeconfig_;
  std::optional<client::Client> hub_;
};

}  // namespace kubefed::cli
