#include "kubefed/cli/session.h"

#include <map>

#include <fmt/format.h>

#include "federation/api/json/yaml.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "kubefed/cli/values.h"

namespace kubefed::cli {
namespace {

using namespace std::chrono_literals;

std::optional<std::string> Ask(const std::function<std::optional<std::string>()>& pending) {
  try {
    return pending();
  } catch (const api::StatusError& error) {
    const int code = error.status.code;
    if (code != 0 && code != 429 && code < 500) throw;
    return error.what();
  }
}

}  // namespace

Session::Session(GlobalOptions global_options, HubResolver resolve_hub)
    : options(std::move(global_options)),
      resolve_hub_(resolve_hub),
      deadline_(loop.Now() + options.timeout) {}

client::Kubeconfig& Session::Kubeconfig() {
  if (!kubeconfig_) kubeconfig_ = client::Kubeconfig::Load(options.kubeconfig);
  return *kubeconfig_;
}

std::string Session::HubContext() {
  if (!options.context.empty()) return options.context;
  const client::Kubeconfig& config = Kubeconfig();
  if (!config.FederationOf(config.CurrentContext()).uid.empty()) return config.CurrentContext();

  // Scoped contexts lead to the federation that they were made from, and yield to its own.
  std::map<std::string, std::string> context_by_uid;
  for (const std::string& name : config.Contexts()) {
    const client::FederationMark mark = config.FederationOf(name);
    if (!mark.uid.empty() && (mark.clusters.empty() || !context_by_uid.contains(mark.uid)))
      context_by_uid[mark.uid] = name;
  }
  if (context_by_uid.size() == 1) return context_by_uid.begin()->second;
  if (context_by_uid.empty())
    throw std::runtime_error(
        "the kubeconfig has no federation; make one with `kubefed init NAME`, or give --context");
  std::string names;
  for (const auto& [uid, name] : context_by_uid) names += (names.empty() ? "" : ", ") + name;
  throw std::runtime_error(
      fmt::format("the kubeconfig has several federations ({}); choose one with --context", names));
}

client::Client& Session::Hub() {
  if (!hub_) hub_.emplace(Connect(resolve_hub_(*this, HubContext())));
  return *hub_;
}

client::Client Session::Connect(client::Endpoint endpoint) {
  client::Client client(loop, std::move(endpoint));
  client.SetTimeout(std::min<base::Duration>(options.timeout, 20s));
  return client;
}

std::string Session::Namespace() {
  const std::string ns = options.ns.empty() ? Kubeconfig().NamespaceOf(HubContext()) : options.ns;
  return ns.empty() ? "default" : ns;
}

bool Session::PrintAsAsked(const api::Json& data) const {
  if (options.output.empty()) return false;
  fmt::print("{}", options.output == "json" ? api::SerializeIndented(data) + "\n" : api::ToYaml(data));
  return true;
}

void Session::WaitFor(const std::function<std::optional<std::string>()>& pending) {
  for (base::Duration pause = 10ms;; pause = std::min<base::Duration>(pause * 3 / 2, 500ms)) {
    const base::Instant asked = loop.Now();
    const std::optional<std::string> reason = Ask(pending);
    if (!reason) return;
    // A large fleet's status is costly, and asking must leave the hub time for the work that is awaited.
    const auto rest = std::min<base::Duration>(4 * std::chrono::ceil<base::Duration>(loop.Now() - asked), 3s);
    if (Remaining() == base::Duration::zero())
      throw std::runtime_error(
          fmt::format("timed out after {}: {}", FormatDuration(options.timeout), *reason));
    progress.Waiting(*reason);
    loop.Run(loop.Sleep(std::min(std::max(pause, rest), Remaining())));
  }
}

api::Json Session::AskAtLength(client::Client& hub, client::Request request) {
  request.timeout = std::max<base::Duration>(Remaining(), 1s);
  const auto seconds =
      std::chrono::floor<std::chrono::seconds>(std::min<base::Duration>(request.timeout * 5 / 6, 1h));
  request.target =
      client::WithQuery(std::move(request.target), {{"timeoutSeconds", std::to_string(seconds.count())}});
  return loop.Run(client::Call(hub.Connection(), std::move(request)));
}

base::Duration Session::Remaining() const {
  return std::max(base::Duration::zero(), std::chrono::floor<base::Duration>(deadline_ - loop.Now()));
}

}  // namespace kubefed::cli
