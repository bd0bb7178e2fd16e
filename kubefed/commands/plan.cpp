#include <algorithm>

#include <fmt/core.h>

#include "federation/server/http/http.h"
#include "kubefed/cli/manifests.h"
#include "kubefed/cli/session.h"
#include "kubefed/cli/values.h"
#include "kubefed/commands/commands.h"
#include "kubefed/commands/plan_view.h"
#include "kubefed/install/hub_context.h"
#include "kubefed/membership/members.h"

namespace kubefed::cli {
namespace {

// As `kubectl diff` exits.
constexpr int kChanges = 1;
constexpr int kTrouble = 2;

struct PlanOptions {
  std::vector<std::string> files;
  bool recursive = false;
  std::string verb;
  std::string cluster;
  std::vector<std::string> relabels;
  std::vector<std::string> labels;
  bool delete_copies = false;
  api::PlanRequest request;
};

api::ClusterChange ChangeOf(const PlanOptions& options) {
  using enum api::ClusterVerb;
  if (options.cluster.empty())
    throw std::runtime_error(fmt::format("name the cluster: `kubefed plan {} NAME`", options.verb));
  const std::map<std::string, api::ClusterVerb> verbs = {
      {"relabel", kRelabel}, {"join", kJoin}, {"unjoin", kUnjoin}};
  api::ClusterChange change{
      .verb = verbs.at(options.verb), .name = options.cluster, .delete_copies = options.delete_copies};
  if ((change.verb == kRelabel) == options.relabels.empty())
    throw std::runtime_error("relabel, and nothing else, is followed by KEY=VALUE or KEY-");
  std::vector<std::string> labels = options.labels;
  for (const std::string& item : options.relabels) {
    if (item.ends_with('-') && !item.contains('=')) {
      change.removed_labels.push_back(item.substr(0, item.size() - 1));
    } else {
      labels.push_back(item);
    }
  }
  change.labels = ParseLabels(labels);
  return change;
}

api::PlanRequest RequestOf(Session& session, const PlanOptions& options) {
  if (options.files.empty() == options.verb.empty())
    throw std::runtime_error("give either -f, or one of relabel, join and unjoin");
  if (!options.labels.empty() && options.verb != "join") throw std::runtime_error("--labels is for join");
  if (options.delete_copies && options.verb != "unjoin")
    throw std::runtime_error("--delete-copies is for unjoin");
  api::PlanRequest request = options.request;
  if (request.force_conflicts && !request.server_side)
    throw std::runtime_error("--force-conflicts needs --server-side");
  if (!options.verb.empty()) {
    if (!session.options.ns.empty())
      throw std::runtime_error("a change to a cluster cannot be limited to a namespace");
    request.cluster = ChangeOf(options);
    return request;
  }
  request.objects = ReadManifests(options.files, options.recursive);
  request.namespace_ = session.Namespace();
  request.only_namespace = !session.options.ns.empty();
  return request;
}

void Plan(Session& session, const PlanOptions& options) {
  client::Request request{.method = "POST",
                          .target = std::string(api::kPlansPath),
                          .body = api::Serialize(api::ToJson(RequestOf(session, options)))};
  if (request.body.size() > server::kMaxBodyBytes)
    throw std::runtime_error("the manifests come to over 3 MiB as JSON: plan them in parts");
  // With the context's scope, which an apply through it would have.
  client::Client hub = session.Connect(ResolveAndRenew(session, session.HubContext()));
  // Before the manifests go to it: they may hold Secrets.
  RequireHub(hub);
  session.progress.Begin("Asking the hub and the members");
  const api::Json reply = session.AskAtLength(hub, std::move(request));
  session.progress.Done();

  const auto plan = api::FromJson<api::Plan>(reply);
  for (const std::string& warning : plan.warnings) session.progress.Warn(warning);
  if (!session.PrintAsAsked(reply)) fmt::print("{}", PlanView(plan));
  if (!plan.steps.empty() || plan.hidden > 0)
    session.exit_status = std::ranges::any_of(plan.steps, IsBlocked) ? kTrouble : kChanges;
}

}  // namespace

Command PlanCommand() {
  auto options = std::make_shared<PlanOptions>();
  return {
      .name = "plan",
      .summary = "Show what a change would do in each cluster, and write nothing",
      .details =
          "The members judge each copy by dry run. It exits with 0 if nothing would change, 1 if something "
          "would, and 2 after a refusal, a conflict or an error.",
      .examples = {"kubefed plan -f manifests/",
                   "helm template web ./chart --no-hooks | kubefed plan -n shop -f -",
                   "kubefed plan relabel oslo region=us legacy-", "kubefed plan join lima --labels region=us",
                   "kubefed plan unjoin oslo --delete-copies"},
      .options = {{"CHANGE",
                   &options->verb,
                   "A change to a cluster; for manifests, give each file its own -f",
                   false,
                   {"relabel", "join", "unjoin"}},
                  {"NAME", &options->cluster, "That cluster"},
                  {"LABEL", &options->relabels, "For relabel: KEY=VALUE, or KEY- to remove one"},
                  {"-f,--filename", &options->files, "A manifest, a folder of them, or - for standard input"},
                  {"-R,--recursive", &options->recursive, "Read folders within folders too"},
                  {"--server-side", &options->request.server_side, "As `kubectl apply --server-side` would"},
                  {"--force-conflicts", &options->request.force_conflicts,
                   "With --server-side, as in kubectl"},
                  {"--field-manager", &options->request.field_manager, "With --server-side, as in kubectl"},
                  {"--labels", &options->labels, "For join: KEY=VALUE,..."},
                  {"--delete-copies", &options->delete_copies, "For unjoin"}},
      .run = [options](Session& session) { Plan(session, *options); },
      .failure_status = kTrouble};
}

}  // namespace kubefed::cli
