#include "kubefed/commands/unjoin.h"

#include <algorithm>

#include <fmt/core.h>

#include "federation/api/join_names.h"
#include "federation/api/schema/names.h"
#include "federation/client/paths.h"
#include "kubefed/cli/objects.h"
#include "kubefed/cli/steps.h"
#include "kubefed/cli/values.h"
#include "kubefed/commands/commands.h"
#include "kubefed/membership/account.h"
#include "kubefed/membership/members.h"
#include "sync/connection/fence.h"

namespace kubefed::cli {
namespace {

// An API server remembers a good token for ten seconds, and its garbage collector needs a moment more.
constexpr auto kCollectorPatience = std::chrono::seconds(30);

// The member is cleaned before the hub forgets it, so an interrupted run always knows what is left.
class Departure {
 public:
  Departure(Session& session, client::Client& hub, UnjoinOptions options)
      : session_(session), hub_(hub), options_(std::move(options)) {}

  void Run() {
    RunSteps(session_, {{"Check the hub", [&] { CheckHub(); }}});
    bool whole = true;
    if (MayHoldAccount()) {
      whole =
          RunSteps(session_, {{"Check cluster " + options_.name, [&] { ReachMember(); }, options_.force}});
      if (!wrong_context_.empty())
        throw std::runtime_error(wrong_context_ + "; --force does not change that");
    }
    if (cluster_ && IsAnotherHubs()) return LeaveToAnotherHub();
    if (!cluster_)
      session_.progress.Warn(fmt::format("{} is not a member; looking for what a join left", options_.name));
    whole = RunSteps(session_, Changes(), options_.dry_run) && whole;
    if (!whole && !options_.dry_run) SayWhatRemains();
  }

 private:
  void CheckHub() {
    members_ = ListMembers(hub_);
    if (const auto found = std::ranges::find(members_, options_.name, &api::Cluster::name);
        found != members_.end()) {
      cluster_ = *found;
      record_ = JoinRecord::Of(*found);
    }
    if (!May(hub_, {"*", "*", "*"}))
      throw std::runtime_error("only an administrator of the hub may unjoin members");
    if (options_.delete_copies && !cluster_)
      session_.progress.Warn("only a member's copies can be deleted; if any are left, join it again first");
    account_ = Account::Of(
        hub_, record_.account_namespace.empty() ? options_.system_namespace : record_.account_namespace);
    context_ = options_.context;
    if (context_.empty())
      context_ = session_.Kubeconfig().Has(record_.context) ? record_.context : options_.name;
  }

  // A hub and its restored backup share one account, so only the one that writes to the member may remove it.
  bool IsAnotherHubs() {
    if (cluster_->IsSuperseded()) return true;
    std::optional<client::Client>& member = member_ ? member_ : account_client_;
    if (!member || record_.stage != Stage::kJoined) return false;
    int64_t epoch = 0;
    for (const api::Key& key : sync::LeaseKeys(*cluster_, account_.hub_id)) {
      const client::Response lease = member->Send({.target = client::PathOf("coordination.k8s.io/v1", key)});
      if (lease.Ok()) epoch = std::max(epoch, sync::EpochOfLease(api::ParseJson(lease.body)));
    }
    // Deleting the copies resumes the member, which takes it over.
    const bool never_resumed = epoch < cluster_->epoch && cluster_->paused && !options_.delete_copies;
    return epoch > cluster_->epoch || never_resumed;
  }

  void LeaveToAnotherHub() {
    const std::string why = fmt::format("{} may be in use by another hub of this federation", options_.name);
    if (options_.delete_copies)
      throw std::runtime_error(fmt::format(
          "{}; to delete its copies, first take it over with `kubefed resume {}`", why, options_.name));
    RunSteps(session_, {ForgetStep()}, options_.dry_run);
    session_.progress.Warn(why + ", so the account in it stays");
    session_.progress.Note(fmt::format(
        "If it is not, remove that with: kubefed unjoin {} --cluster-context CONTEXT", options_.name));
  }

  Step ForgetStep() {
    return {fmt::format("Remove Cluster {} and its credentials", options_.name), [this] { Forget(); }};
  }

  bool MayHoldAccount() {
    if (!options_.context.empty()) return true;
    return cluster_ ? !record_.account_namespace.empty() : session_.Kubeconfig().Has(context_);
  }

  void ReachMember() {
    const bool may_use_account = options_.context.empty() && cluster_ && cluster_->namespaces.empty();
    const std::string advice =
        "give the member's context as --cluster-context, or --force to go on without it";
    try {
      ReachByContext();
    } catch (const std::runtime_error& error) {
      const std::string failure = fmt::format("cannot use context {}: {}", context_, error.what());
      if (!may_use_account) throw std::runtime_error(fmt::format("{}; {}", failure, advice));
      if (session_.Kubeconfig().Has(context_)) session_.progress.Warn(failure);
      Explaining("cannot reach the member with the hub's credential", advice, [&] { ReachByAccount(); });
      session_.progress.Done("with the hub's own credential");
    }
  }

  void ReachByContext() {
    client::Client member = session_.Connect(session_.Kubeconfig().Resolve(context_));
    const std::string cluster_id = ClusterIdOf(member);
    try {
      CheckIdentity(members_, options_.name, cluster_id);
    } catch (const std::runtime_error& error) {
      if (!options_.context.empty())
        wrong_context_ = fmt::format("context {} is not {}'s", context_, options_.name);
      throw;
    }
    CheckMayRevoke(member, account_);
    member_.emplace(std::move(member));
  }

  void ReachByAccount() {
    client::Client member = session_.Connect(StoredEndpoint(hub_, *cluster_));
    if (record_.stage != Stage::kHandedOver || !HasLostRights(member))
      CheckIdentity(members_, options_.name, ClusterIdOf(member));
    account_client_.emplace(std::move(member));
  }

  static int Probe(client::Client& member) {
    return member.Send({.target = PathOf(NamespaceObject("kube-system"))}).code;
  }
  static bool HasLostRights(client::Client& member) {
    const int code = Probe(member);
    return code == 401 || code == 403;
  }

  Steps Changes() {
    Steps steps;
    const bool force = options_.force;
    // Once the account may be gone, the member's syncer cannot be asked again.
    const bool emptied_before =
        cluster_ && cluster_->annotations.contains(api::kLeaving) && record_.stage > Stage::kEmptying;
    if (cluster_ && options_.delete_copies && !emptied_before)
      steps.push_back({"Delete the copies in " + options_.name, [this] { DeleteCopies(); }, force});
    if (cluster_) steps.push_back({"Stop syncing to " + options_.name, [this] { StopSyncer(); }, force});
    const std::string remove_account = fmt::format("Remove account {} and its rights", account_.Name());
    if (member_) {
      Append(
          steps,
          {
              {remove_account, [this] { Revoke(session_, *member_, account_); }, force},
              {"Remove namespace " + account_.ns,
               [this] { RemoveNamespaceIfUnused(session_, *member_, account_.ns, account_.Mark()); }, force},
          });
    } else if (account_client_) {
      steps.push_back({remove_account, [this] { HandOver(); }, force});
    }
    steps.push_back(ForgetStep());
    return steps;
  }

  void Advance(Stage stage, api::Json patch = {}) {
    if (record_.stage == Stage::kJoined) record_.was_paused = cluster_->paused;
    record_.stage = stage;
    record_.WriteTo(patch);
    api::Ensure(patch, {"spec", "paused"}) = stage != Stage::kEmptying;
    hub_.MergePatch(PathOf(ClusterObject(options_.name)), patch);
  }

  void DeleteCopies() {
    if (options_.force && !member_ && !account_client_ && !cluster_->Is(api::kReadyCondition))
      throw std::runtime_error("the hub cannot reach the member");
    api::Json patch;
    api::Ensure(patch, {"metadata", "annotations", api::kLeaving}) = "true";
    Advance(Stage::kEmptying, patch);
    api::Cluster cluster;
    Explaining("the copies are not all gone", "run this again, or with --force to leave them", [&] {
      session_.WaitFor([&] {
        cluster = GetMember(hub_, options_.name);
        const bool syncer_works = cluster.Is(api::kReadyCondition) || cluster.Is(api::kEmptiedCondition);
        return WhyNot(cluster, syncer_works ? api::kEmptiedCondition : api::kReadyCondition);
      });
    });
    session_.progress.Done(cluster.Condition(api::kEmptiedCondition)->message);
  }

  void StopSyncer() {
    // The annotation stays only as the record that the copies were deleted.
    api::Json patch;
    if (!options_.delete_copies) api::Ensure(patch, {"metadata", "annotations", api::kLeaving}) = nullptr;
    Advance(std::max(record_.stage, Stage::kStopped), patch);
    // With nothing to remove in the member, deleting the Cluster stops its syncer soon enough.
    if (member_ || account_client_)
      session_.WaitFor([&] { return WhyNot(GetMember(hub_, options_.name), api::kPausedCondition); });
  }

  void HandOver() {
    Advance(Stage::kHandedOver);
    if (!HasLostRights(*account_client_)) RevokeFromWithin(session_, *account_client_, account_);
    const base::Instant give_up =
        session_.loop.Now() + std::min<base::Duration>(kCollectorPatience, session_.Remaining());
    session_.WaitFor([&]() -> std::optional<std::string> {
      const int code = Probe(*account_client_);
      if (code == 401) return std::nullopt;
      if (code != 403 || session_.loop.Now() < give_up) return "the member still accepts the account's token";
      session_.progress.Warn(
          "the account has lost its rights, but the member's garbage collector has not removed it yet");
      SayWhatRemains();
      return std::nullopt;
    });
  }

  void Forget() {
    hub_.Delete(PathOf(ClusterObject(options_.name)));
    bool found = cluster_.has_value();
    const Label of_member{std::string(api::kCredentialsLabel), options_.name};
    for (const api::Json& secret : ListLike(hub_, CredentialsObject(""), of_member.Selector())) {
      const auto others_use = [&](const api::Cluster& other) {
        return other.name != options_.name && other.secret_name == NameOf(secret);
      };
      if (std::ranges::any_of(members_, others_use)) continue;
      DeleteExactly(hub_, secret);
      found = true;
    }
    if (!found) session_.progress.Done("the hub has neither; `kubectl get clusters` lists the members");
  }

  void SayWhatRemains() {
    Progress& progress = session_.progress;
    if (MayHoldAccount()) {
      progress.Warn(
          fmt::format("{} may still hold the ServiceAccount, roles and bindings named {}, and namespace {}",
                      options_.name, account_.Name(), account_.ns));
      progress.Note(
          fmt::format("Remove them with: kubefed unjoin {} --cluster-context CONTEXT", options_.name));
      progress.Note(
          "or, but for the namespace: kubectl delete "
          "clusterrolebindings,clusterroles,rolebindings,roles,serviceaccounts -A -l " +
          account_.Mark().Selector());
    }
    if (options_.delete_copies)
      progress.Warn(fmt::format("copies may remain; they have the label {}", api::kOwnerLabel));
  }

  Session& session_;
  client::Client& hub_;
  UnjoinOptions options_;
  std::vector<api::Cluster> members_;
  std::optional<api::Cluster> cluster_;
  JoinRecord record_;
  Account account_;
  std::string context_;
  std::string wrong_context_;
  // At most one is set: the operator's way into the member, or else the hub's.
  std::optional<client::Client> member_;
  std::optional<client::Client> account_client_;
};

}  // namespace

void Unjoin(Session& session, client::Client& hub, const UnjoinOptions& options) {
  Departure(session, hub, options).Run();
}

Option IgnoredHostFlag() {
  static std::string ignored;
  return {"--host-cluster-context", &ignored, "Has no effect: the hub keeps the credentials itself"};
}

Command UnjoinCommand() {
  auto options = std::make_shared<UnjoinOptions>();
  return {
      .name = "unjoin",
      .summary = "Take a member out, and remove what join made",
      .details =
          "Its copies stay by default, and a later join picks them up.\n"
          "Without a working context for the member, it uses the hub's own credential.",
      .examples = {"kubefed unjoin oslo", "kubefed unjoin oslo --delete-copies",
                   "kubefed unjoin lima --force"},
      .options = {{"NAME", &options->name, "The member", true},
                  {"--cluster-context", &options->context,
                   "The member's kubeconfig context (default: the one it joined with)"},
                  {"--delete-copies", &options->delete_copies, "First delete the federation's copies in it"},
                  {"--force", &options->force, "Go on if the member cannot be cleaned, and say what remains"},
                  SystemNamespaceFlag(options->system_namespace),
                  IgnoredHostFlag(),
                  DryRunFlag(options->dry_run)},
      .run =
          [options](Session& session) {
            CheckDnsLabel("a member's name", options->name);
            Unjoin(session, session.Hub(), *options);
          },
  };
}

}  // namespace kubefed::cli
