#include <algorithm>

#include <fmt/format.h>

#include "federation/api/cluster.h"
#include "federation/api/delivery.h"
#include "federation/api/schema/names.h"
#include "federation/client/paths.h"
#include "kubefed/cli/objects.h"
#include "kubefed/cli/session.h"
#include "kubefed/commands/commands.h"
#include "kubefed/membership/members.h"
#include "sync/desired/epoch.h"

namespace kubefed::cli {
namespace {

struct PauseOptions {
  std::vector<std::string> names;
  bool all = false;
};

std::vector<api::Cluster> Chosen(Session& session, const PauseOptions& options) {
  if (options.all) return ListMembers(session.Hub());
  std::vector<api::Cluster> clusters;
  clusters.reserve(options.names.size());
  for (const std::string& name : options.names) clusters.push_back(GetMember(session.Hub(), name));
  return clusters;
}

// Takes back the members that another hub has taken over. Returns what is still awaited: the hub knows whose
// a member is only once it has reached it.
std::optional<std::string> TakeOver(Session& session, const PauseOptions& options) {
  const auto report = api::FromJson<api::DeliveryReport>(session.Hub().Get(
      client::WithQuery(std::string(api::kDeliveriesPath), {{"resource", api::kClusters}})));
  std::optional<std::string> awaited;
  for (const api::Cluster& cluster : Chosen(session, options)) {
    const auto live = std::ranges::find(report.clusters, cluster.name, &api::MemberSummary::name);
    if (live != report.clusters.end() && (live->connecting || live->superseded))
      awaited = "the hub to take over " + cluster.name;
    if (!cluster.IsSuperseded()) continue;
    session.progress.Note(fmt::format("Taking {} back from the hub that had taken it over.", cluster.name));
    api::Json patch;
    api::Ensure(patch, {"status", "epoch"}) = sync::NextEpoch(cluster.superseded_by, session.loop);
    session.Hub().MergePatch(PathOf(ClusterObject(cluster.name)) + "/status", patch);
  }
  return awaited;
}

void SetPaused(Session& session, const PauseOptions& options, bool paused) {
  if (options.all != options.names.empty())
    throw std::runtime_error("name one or more clusters, or give --all");
  RequireHub(session.Hub());
  api::Json patch;
  api::Ensure(patch, {"spec", "paused"}) = paused;
  const std::vector<api::Cluster> clusters = Chosen(session, options);
  const std::string whom =
      clusters.size() == 1 ? clusters.front().name : fmt::format("{} clusters", clusters.size());
  session.progress.Begin((paused ? "Pausing " : "Resuming ") + whom);
  for (const api::Cluster& cluster : clusters)
    session.Hub().MergePatch(PathOf(ClusterObject(cluster.name)), patch);
  session.WaitFor([&]() -> std::optional<std::string> {
    for (const api::Cluster& cluster : Chosen(session, options)) {
      if (cluster.Is(api::kPausedCondition) != cluster.paused)
        return "the writes under way to " + cluster.name;
    }
    return paused ? std::nullopt : TakeOver(session, options);
  });
  session.progress.Done();
}

Command Declare(Command command, bool paused) {
  auto options = std::make_shared<PauseOptions>();
  command.examples = {fmt::format("kubefed {} oslo", command.name),
                      fmt::format("kubefed {} --all", command.name)};
  command.options = {{"NAME", &options->names, "The clusters"}, {"--all", &options->all, "Every cluster"}};
  command.run = [options, paused](Session& session) { SetPaused(session, *options, paused); };
  return command;
}

}  // namespace

Command PauseCommand() {
  return Declare({.name = "pause",
                  .summary = "Stop writing to members",
                  .details = "Nothing is created, repaired or deleted in a paused member, and `status "
                             "--wait` does not wait for it."},
                 true);
}

Command ResumeCommand() {
  return Declare({.name = "resume",
                  .summary = "Write to paused members again",
                  .details = "They get all that they have missed. A member that another hub of this "
                             "federation writes to is taken over."},
                 false);
}

}  // namespace kubefed::cli
