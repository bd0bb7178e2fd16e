#include "sync/plan/dry_run.h"

#include <fmt/core.h>

#include "federation/api/patch/apply.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/desired/render.h"
#include "sync/plan/placeholders.h"
#include "sync/reconciler/reconciler.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kTimeout = 15s;
constexpr int kMostAttempts = 4;

// For one Reconciler of a Secret, which reads before it writes.
class SecretMasker final : public client::Transport {
 public:
  explicit SecretMasker(client::Transport& member) : member_(member) {}

  base::Task<client::Response> Send(client::Request request) override {
    if (request.method == "GET") {
      client::Response response = co_await member_.Send(std::move(request));
      if (response.Ok()) held_ = api::ParseJson(response.body);
      co_return response;
    }
    api::Json body = api::ParseJson(request.body);
    const Placeholders placeholders(body, held_);
    has_replaced = has_replaced || placeholders.InData();
    request.body = api::Serialize(body);
    client::Response response = co_await member_.Send(std::move(request));
    if (response.Ok()) {
      api::Json answer = api::ParseJson(response.body);
      placeholders.Restore(answer);
      response.body = api::Serialize(answer);
    }
    co_return response;
  }

  bool has_replaced = false;

 private:
  client::Transport& member_;
  api::Json held_;
};

// Keeps what one Reconciler sent and got.
class Recorder final : public client::Transport {
 public:
  Recorder(client::Transport& member, api::KindPtr kind) : member_(member), kind_(std::move(kind)) {}

  base::Task<client::Response> Send(client::Request request) override {
    if (request.method == "GET") co_return co_await member_.Send(std::move(request));
    sent = api::ParseJson(request.body);
    const bool takes_fields = request.method == "PATCH" && api::Find(sent, {"metadata", "managedFields"});
    // The member has not kept the change of owners that came before this apply, so we merge for it.
    if (!taken_.is_null() && request.content_type == "application/apply-patch+yaml") {
      request.method = "PUT";
      request.target.erase(request.target.find('?'));
      request.content_type = "application/json";
      request.body =
          api::Serialize(api::Apply(*kind_, &taken_, sent, {.name = std::string(kFieldManager)}, true));
    }
    request.accept = "application/json";
    client::Response response = co_await member_.Send(std::move(request));
    if (response.Ok()) (takes_fields ? taken_ : result) = api::ParseJson(response.body);
    co_return response;
  }

  api::Json sent;
  api::Json result;

 private:
  client::Transport& member_;
  api::KindPtr kind_;
  api::Json taken_;
};

void SupposePresent(MemberCache& cache, const DesiredObjectPtr& desired) {
  if (desired && desired->object)
    cache.Open(desired).observed = ObservedCopy{.mark = Mark{.source_uid = desired->object->uid}};
}

base::Task<> WorkThrough(size_t& next, size_t count, const std::function<base::Task<>(size_t)>& work) {
  while (next < count) co_await work(next++);
}

}  // namespace

client::Request AsDryRun(client::Request request) {
  if (request.method == "GET") return request;
  if (!request.target.contains("dryRun=All"))
    request.target = client::WithQuery(std::move(request.target), {{"dryRun", "All"}});
  // A server ignores the query of a delete that has a body.
  if (request.method == "DELETE" && !request.body.empty()) {
    api::Json options = api::ParseJson(request.body);
    api::Ensure(options, {"dryRun"}).emplace_array().emplace_back("All");
    request.body = api::Serialize(options);
  }
  return request;
}

DryRunTransport::DryRunTransport(const Fleet& fleet, const MemberSyncer* syncer, base::Instant deadline)
    : fleet_(fleet), deadline_(deadline) {
  if (!syncer || !syncer->IsUp()) {
    obstacle_ = syncer ? "the member is not ready" : "it is not a member yet";
    return;
  }
  served_versions_ = syncer->ServedVersions();
  unconfirmed_ = syncer->UnconfirmedKeys();
  connection_ = fleet.connect(*syncer->Target());
}

std::string DryRunTransport::ServedVersion(const std::string& resource) const {
  return served_versions_.contains(resource) ? served_versions_.at(resource) : "";
}

base::Task<client::Response> DryRunTransport::Send(client::Request request) {
  const auto left = std::chrono::ceil<base::Duration>(deadline_ - fleet_.clock.Now());
  if (obstacle_.empty() && left <= 0s) obstacle_ = "the time ran out";
  if (!obstacle_.empty()) {
    co_await fleet_.clock.Sleep(0s);
    co_return client::Response{.body = obstacle_};
  }
  request.timeout = std::min(left, kTimeout);
  client::Response response = co_await connection_->Send(AsDryRun(std::move(request)));
  if (response.code == 0 && obstacle_.empty())
    obstacle_ = client::WithoutConnectionDetails(response.Failure());
  co_return response;
}

base::Task<DryRunResult> DryRunTransport::DryRun(const DesiredState& desired_state, Renderer& renderer,
                                                 const api::Cluster& cluster, DesiredObjectPtr desired) {
  for (int attempts = 1;; ++attempts) {
    DryRunResult dry_run = co_await Attempt(desired_state, renderer, cluster, desired);
    // A controller has written the copy's status since we read it, most likely.
    const bool raced = dry_run.failure && dry_run.failure->code == 409;
    if (!raced || !desired->object) co_return dry_run;
    if (attempts < kMostAttempts) continue;
    dry_run.writes = false;
    dry_run.failure = api::Failure(0, "", "it keeps changing in the member").status;
    co_return dry_run;
  }
}

base::Task<DryRunResult> DryRunTransport::Attempt(const DesiredState& desired_state, Renderer& renderer,
                                                  const api::Cluster& cluster,
                                                  const DesiredObjectPtr& desired) {
  MemberCache cache(fleet_.federation, desired_state, renderer, cluster);
  SupposePresent(cache, desired->ns);
  SupposePresent(cache, desired->needs);
  Copy& copy = cache.Open(desired);
  copy.needs_read = true;
  if (unconfirmed_.contains(desired->key)) cache.SetUnconfirmed({.unlisted = true});
  const Assignment* assignment = desired->AssignmentFor(cluster.name);
  const bool secret = desired->key.resource == api::kSecrets;
  SecretMasker masker(*this);
  Recorder recorder(secret ? static_cast<client::Transport&>(masker) : *this,
                    renderer.KindOf(assignment && assignment->spec ? *assignment : desired->latest));
  const ReconcileContext context{fleet_.federation, cluster,     desired_state, renderer, cache,
                                 recorder,          fleet_.clock};
  const std::string served = ServedVersion(desired->key.resource);
  Reconciler reconciler(context, copy, served.empty() ? desired->object->api_version : served);

  DryRunResult dry_run;
  try {
    const ReconcileResult outcome = co_await reconciler.Run();
    dry_run.problem = outcome.problem;
  } catch (const api::StatusError& error) {
    api::Status& failure = dry_run.failure.emplace(error.status);
    const bool adopts = failure.code != 0 && reconciler.Decided() == Action::kAdopt;
    failure.message = adopts ? WithoutValues(failure) : reconciler.Client().Redacted(failure);
    if (failure.code != 0 && masker.has_replaced) failure.message += " (it saw stand-ins for the new values)";
  } catch (const std::invalid_argument& error) {
    dry_run.failure =
        api::BadRequest(reconciler.Client().Redacted(api::BadRequest(error.what()).status)).status;
  }
  dry_run.action = reconciler.Decided();
  dry_run.writes = reconciler.Client().Wrote();
  dry_run.must_stay = reconciler.MustStay().has_value();
  dry_run.autoscaled = copy.autoscaled;
  dry_run.lacks_fields = copy.lacks_fields;
  dry_run.live = reconciler.Client().Live();
  dry_run.result = std::move(recorder.result);
  if (const DesiredObject* awaited = cache.Awaited(*desired, dry_run.action)) {
    dry_run.action = Action::kWait;
    dry_run.problem = SyncStatus{
        .reason = fmt::format("it needs our copy of {}/{}", awaited->key.resource, awaited->key.name)};
  }
  co_return dry_run;
}

base::Instant DeadlineOf(const registry::ComputedRequest& caller, base::Instant now) {
  return now + std::chrono::seconds(caller.Number("timeoutSeconds", 100, 3600));
}

const MemberSyncer* FindSyncer(const MemberSyncers& syncers, std::string_view cluster) {
  const auto found = syncers.find(cluster);
  return found == syncers.end() ? nullptr : &found->second;
}

base::Task<> ForEach(size_t count, size_t width, std::function<base::Task<>(size_t)> work) {
  size_t next = 0;
  std::vector<base::Task<>> workers;
  while (workers.size() < width) workers.push_back(WorkThrough(next, count, work));
  for (base::Task<>& worker : workers) co_await worker;
}

}  // namespace kubefed::sync
