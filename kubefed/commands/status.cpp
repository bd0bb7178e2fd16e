#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "federation/client/discovery.h"
#include "federation/client/paths.h"
#include "kubefed/cli/session.h"
#include "kubefed/commands/commands.h"
#include "kubefed/commands/plan_view.h"
#include "kubefed/commands/status_view.h"
#include "kubefed/membership/members.h"

namespace kubefed::cli {
namespace {

struct StatusOptions {
  std::string kind;
  std::string name;
  std::string release;
  bool wait = false;
  bool delivered = false;
  bool verify = false;
};

// As kubectl takes it: "secret", "Secrets", "ing", "deployments.apps".
client::ServedResource ResolveKind(Session& session, const std::string& typed) {
  const std::string spelling = boost::to_lower_copy(typed);
  const size_t dot = spelling.find('.');
  const std::string group = dot == std::string::npos ? "" : spelling.substr(dot + 1) + "/";
  client::Transport& hub = session.Hub().Connection();
  for (const std::string& version : session.loop.Run(client::DiscoverVersions(hub))) {
    if (!version.starts_with(group)) continue;
    for (client::ServedResource& served : session.loop.Run(client::DiscoverResources(hub, version))) {
      if (std::ranges::count(served.names, spelling.substr(0, dot)) > 0) return std::move(served);
    }
  }
  throw std::runtime_error(
      fmt::format("the federation has no kind \"{}\": see `kubectl api-resources`", typed));
}

std::string Query(Session& session, const StatusOptions& options) {
  api::Key key{.ns = session.options.ns, .name = options.name};
  if (!options.name.empty() || !options.release.empty()) key.ns = session.Namespace();
  if (!options.kind.empty()) {
    const client::ServedResource served = ResolveKind(session, options.kind);
    key.resource = served.resource;
    if (!served.namespaced) key.ns.clear();
  }
  return client::WithQuery(
      "",
      {{"resource", key.resource}, {"namespace", key.ns}, {"name", key.name}, {"release", options.release}});
}

void Print(const Session& session, const StatusOptions& options, const api::DeliveryReport& report) {
  if (session.PrintAsAsked(api::ToJson(report))) return;
  const bool fleet = options.name.empty() && options.release.empty();
  fmt::print("{}", fleet ? FleetView(report) : CopiesView(report, options.name.empty()));
}

void Verify(Session& session, const std::string& query) {
  session.progress.Begin("Reading the members");
  const api::Json reply =
      session.AskAtLength(session.Hub(), {.target = std::string(api::kVerificationPath) + query});
  session.progress.Done();
  const auto verification = api::FromJson<api::Verification>(reply);
  if (!session.PrintAsAsked(reply)) fmt::print("{}", VerificationView(verification));
  if (!verification.differences.empty() || !verification.unread.empty()) session.exit_status = 1;
}

void Status(Session& session, StatusOptions options) {
  if (const size_t slash = options.kind.find('/'); slash != std::string::npos) {
    if (!options.name.empty() || slash + 1 == options.kind.size() || slash == 0)
      throw std::runtime_error("name one object, as KIND/NAME");
    options.name = options.kind.substr(slash + 1);
    options.kind.resize(slash);
  }
  if (!options.kind.empty() && !options.release.empty())
    throw std::runtime_error("name a kind or a release, not both");
  RequireHub(session.Hub());
  const std::string query = Query(session, options);
  const std::string target = std::string(api::kDeliveriesPath) + query;
  auto report = api::FromJson<api::DeliveryReport>(session.Hub().Get(target));
  if (!options.release.empty() && report.objects == 0) {
    throw std::runtime_error(fmt::format(R"(no object belongs to a release "{}" in namespace "{}")",
                                         options.release, session.Namespace()));
  }
  if (options.wait || options.delivered) {
    session.progress.Begin("Waiting for delivery");
    try {
      session.WaitFor([&] {
        const auto reached = [&] { return options.delivered ? report.delivered : report.done; };
        if (!reached()) report = api::FromJson<api::DeliveryReport>(session.Hub().Get(target));
        return reached() ? std::nullopt : std::optional(WhatIsOutstanding(report));
      });
    } catch (const std::exception&) {
      session.progress.Failed();
      Print(session, options, report);
      throw;
    }
    session.progress.Done();
  }
  if (options.verify) return Verify(session, query);
  Print(session, options, report);
}

}  // namespace

Command StatusCommand() {
  auto options = std::make_shared<StatusOptions>();
  return {
      .name = "status",
      .summary = "Show the fleet, or where an object is and why",
      .details =
          "With no argument, shows each cluster and every copy that is not as it should be. With an object "
          "or a Helm release, shows it in every cluster, with the reason where it is absent.",
      .examples = {"kubefed status", "kubefed status secret/site-tls -n shop",
                   "kubefed status --release web -n shop --wait --timeout 5m"},
      .options =
          {{"KIND", &options->kind, "A kind, or one object as KIND/NAME"},
           {"NAME", &options->name, "One object of that kind"},
           {"--release", &options->release, "The objects of this Helm release"},
           {"--wait", &options->wait,
            "Exit with 0 only once every selected cluster that is not paused has it all, and it is healthy"},
           {"--delivered", &options->delivered, "Wait as --wait does, but not for health"},
           {"--verify", &options->verify,
            "Read the members afresh, and fail if they differ from what the hub believes"}},
      .run = [options](Session& session) { Status(session, *options); }};
}

}  // namespace kubefed::cli
