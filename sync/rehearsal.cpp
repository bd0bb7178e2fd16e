#include "sync/rehearsal.h"

#include <fmt/core.h>

#include "federation/api/apply.h"
#include "federation/api/names.h"
#include "federation/base/crypto.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "sync/render.h"
#include "sync/stand_ins.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kPatience = 15s;
constexpr int kMostAttempts = 4;

// For one Visit of a Secret, which reads before it writes.
class Censor final : public client::Transport {
 public:
  explicit Censor(client::Transport& member) : member_(member) {}

  base::Task<client::Response> Send(client::Request request) override {
    if (request.method == "GET") {
      client::Response response = co_await member_.Send(std::move(request));
      if (response.Ok()) held_ = api::ParseJson(response.body);
      co_return response;
    }
    api::Json body = api::ParseJson(request.body);
    const StandIns stand_ins(body, held_);
    has_replaced = has_replaced || stand_ins.InData();
    request.body = api::Serialize(body);
    client::Response response = co_await member_.Send(std::move(request));
    if (response.Ok()) {
      api::Json answer = api::ParseJson(response.body);
      stand_ins.Restore(answer);
      response.body = api::Serialize(answer);
    }
    co_return response;
  }

  bool has_replaced = false;

 private:
  client::Transport& member_;
  api::Json held_;
};

// Keeps what one Visit sent and got.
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

void SupposePresent(Ledger& ledger, const EntryPtr& entry) {
  if (entry && entry->object)
    ledger.Open(entry).observed = Observed{.mark = Mark{.source_uid = entry->object->uid}};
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

Excursion::Excursion(const Fleet& fleet, const Lane* lane, base::Instant deadline)
    : fleet_(fleet), deadline_(deadline) {
  if (!lane || !lane->IsUp()) {
    obstacle_ = lane ? "the member is not ready" : "it is not a member yet";
    return;
  }
  served_versions_ = lane->ServedVersions();
  if (lane->Holdings().Unconfirmed() != UnconfirmedCopies()) {
    for (const auto& [id, copy] : lane->Holdings().Copies()) {
      if (copy.entry->object && lane->Holdings().IsUnconfirmed(*copy.entry))
        unconfirmed_.insert(copy.entry->key);
    }
  }
  connection_ = fleet.connect(*lane->Target());
}

std::string Excursion::ServedVersion(const std::string& resource) const {
  return served_versions_.contains(resource) ? served_versions_.at(resource) : "";
}

base::Task<client::Response> Excursion::Send(client::Request request) {
  const auto left = std::chrono::ceil<base::Duration>(deadline_ - fleet_.scheduler.Now());
  if (obstacle_.empty() && left <= 0s) obstacle_ = "the time ran out";
  if (!obstacle_.empty()) {
    co_await fleet_.scheduler.Sleep(0s);
    co_return client::Response{.body = obstacle_};
  }
  request.timeout = std::min(left, kPatience);
  client::Response response = co_await connection_->Send(AsDryRun(std::move(request)));
  if (response.code == 0 && obstacle_.empty())
    obstacle_ = client::WithoutConnectionDetails(response.Failure());
  co_return response;
}

base::Task<Rehearsal> Excursion::Rehearse(Catalog& catalog, Renderer& renderer, const api::Cluster& cluster,
                                          EntryPtr entry) {
  for (int attempts = 1;; ++attempts) {
    Rehearsal rehearsal = co_await Attempt(catalog, renderer, cluster, entry);
    // A controller has written the copy's status since we read it, most likely.
    const bool raced = rehearsal.failure && rehearsal.failure->code == 409;
    if (!raced || !entry->object) co_return rehearsal;
    if (attempts < kMostAttempts) continue;
    rehearsal.writes = false;
    rehearsal.failure = api::Failure(0, "", "it keeps changing in the member").status;
    co_return rehearsal;
  }
}

base::Task<Rehearsal> Excursion::Attempt(Catalog& catalog, Renderer& renderer, const api::Cluster& cluster,
                                         const EntryPtr& entry) {
  Ledger ledger(fleet_.federation, catalog, renderer, cluster);
  SupposePresent(ledger, entry->ns);
  SupposePresent(ledger, entry->needs);
  Copy& copy = ledger.Open(entry);
  copy.unsure = true;
  if (unconfirmed_.contains(entry->key)) ledger.SetUnconfirmed({.unlisted = true});
  const Order* order = entry->OrderFor(cluster.name);
  const bool secret = entry->key.resource == api::kSecrets;
  Censor censor(*this);
  Recorder recorder(secret ? static_cast<client::Transport&>(censor) : *this,
                    renderer.KindOf(order && order->edition ? *order : entry->plain));
  const Visit::Context context{fleet_.federation, cluster,         catalog, renderer, ledger,
                               recorder,          fleet_.scheduler};
  const std::string served = ServedVersion(entry->key.resource);
  Visit visit(context, copy, served.empty() ? entry->object->api_version : served);

  Rehearsal rehearsal;
  try {
    const Outcome outcome = co_await visit.Run();
    rehearsal.problem = outcome.problem;
  } catch (const api::StatusError& error) {
    api::Status& failure = rehearsal.failure.emplace(error.status);
    const bool adopts = failure.code != 0 && visit.Decided() == Action::kAdopt;
    failure.message = adopts ? WithoutValues(failure) : visit.Redacted(failure);
    if (failure.code != 0 && censor.has_replaced) failure.message += " (it saw stand-ins for the new values)";
  } catch (const std::invalid_argument& error) {
    rehearsal.failure = api::BadRequest(visit.Redacted(api::BadRequest(error.what()).status)).status;
  }
  rehearsal.action = visit.Decided();
  rehearsal.writes = visit.Wrote();
  rehearsal.must_stay = visit.MustStay().has_value();
  rehearsal.autoscaled = copy.autoscaled;
  rehearsal.lacks_fields = copy.lacks_fields;
  rehearsal.live = visit.Live();
  rehearsal.result = std::move(recorder.result);
  if (const Entry* awaited = ledger.Awaited(*entry, rehearsal.action)) {
    rehearsal.action = Action::kWait;
    rehearsal.problem = Problem{
        .reason = fmt::format("it needs our copy of {}/{}", awaited->key.resource, awaited->key.name)};
  }
  co_return rehearsal;
}

base::Instant DeadlineOf(const registry::Inquiry& inquiry, base::Instant now) {
  return now + std::chrono::seconds(inquiry.Number("timeoutSeconds", 100, 3600));
}

const Lane* FindLane(const Lanes& lanes, std::string_view cluster) {
  const auto found = lanes.find(cluster);
  return found == lanes.end() ? nullptr : &found->second;
}

base::Task<> ForEach(size_t count, size_t width, std::function<base::Task<>(size_t)> work) {
  size_t next = 0;
  std::vector<base::Task<>> workers;
  while (workers.size() < width) workers.push_back(WorkThrough(next, count, work));
  for (base::Task<>& worker : workers) co_await worker;
}

}  // namespace kubefed::sync
