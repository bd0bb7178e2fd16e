#include <algorithm>

#include <fmt/core.h>

#include "kubefed/cli/steps.h"
#include "kubefed/commands/commands.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/membership/members.h"
#include "selectors/selector.h"

namespace kubefed::cli {
namespace {

struct ContextOptions {
  std::string name;
  std::string clusters;
};

std::string DescribeSelection(const selectors::Selector& selector, const std::vector<api::Cluster>& members) {
  const auto selected =
      std::ranges::count_if(members, [&](const api::Cluster& each) { return selector.Matches(each.labels); });
  return fmt::format("it selects {} of {} members now", selected, members.size());
}

void AddContext(Session& session, const ContextOptions& options) {
  if (options.name.empty()) throw std::runtime_error("the context needs a name");
  const selectors::Selector selector = selectors::ParseClusterSelector(options.clusters);
  client::Kubeconfig& config = session.Kubeconfig();
  const std::string source = session.HubContext();
  client::FederationMark mark = config.FederationOf(source);
  if (mark.uid.empty())
    throw std::runtime_error(
        fmt::format("context {} was not made by `kubefed init` or `kubefed credentials`", source));
  if (config.NeedsPlugin(source))
    throw std::runtime_error(
        fmt::format("context {} gets its credential from a plugin, so it cannot be copied", source));
  CheckContextIsFree(session, options.name, mark.uid);
  if (config.Uses(options.name) && config.FederationOf(options.name).clusters.empty())
    throw std::runtime_error(
        fmt::format("{} is the whole federation's context; choose another name", options.name));

  mark.clusters = options.clusters;
  std::string ns = session.options.ns;
  if (ns.empty()) ns = config.NamespaceOf(config.Has(options.name) ? options.name : source);
  const client::ContextEntry entry{.name = options.name,
                                   .endpoint = Scoped(session.Hub().Target(), options.clusters),
                                   .ns = ns,
                                   .federation = mark};
  RunSteps(
      session,
      {
          {"Write kubeconfig context " + options.name, [&] { config.Put(entry); }},
          // The context is good even if the hub is away, or this user may not list members.
          {"Try the selector",
           [&] { session.progress.Done(DescribeSelection(selector, ListMembers(session.Hub()))); }, true},
      });
}

}  // namespace

Command ContextCommand() {
  auto options = std::make_shared<ContextOptions>();
  return {
      .name = "context",
      .summary = "Add a kubeconfig context that writes to some of the members",
      .details = "An object written through it with no selector of its own gets this one, and keeps it.",
      .examples = {"kubefed context eu --clusters region=eu", "helm --kube-context eu install shop ./chart"},
      .options = {{"NAME", &options->name, "The new context", true},
                  {"--clusters", &options->clusters,
                   "A selector of members, such as 'region in (eu,us),!legacy'", true}},
      .run = [options](Session& session) { AddContext(session, *options); },
  };
}

}  // namespace kubefed::cli
