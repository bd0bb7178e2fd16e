#include "e2e/etcd/traffic.h"

#include <random>

#include <fmt/core.h>

#include "e2e/harness/replicas.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

constexpr size_t kClients = 6;
constexpr size_t kNames = 5;

std::deque<ApiClient> Connect(const std::vector<client::Endpoint>& replicas) {
  return {replicas.begin(), replicas.end()};
}

client::Request RequestFor(const Operation& operation) {
  api::Json body = MapWith(operation.name, operation.value);
  const std::string expected = std::to_string(operation.expected);
  switch (operation.verb) {
    case Verb::kGet:
      return {.target = MapPath(operation.name)};
    case Verb::kCreate:
      return {"POST", kMaps, api::Serialize(body)};
    case Verb::kUpdate:
      api::Ensure(body, {"metadata", "resourceVersion"}) = expected;
      return {"PUT", MapPath(operation.name), api::Serialize(body)};
    case Verb::kDelete:
      break;
  }
  return {"DELETE", MapPath(operation.name),
          fmt::format(R"({{"preconditions": {{"resourceVersion": "{}"}}}})", expected)};
}

void Perform(ApiClient& replica, Operation& operation, base::Duration timeout) {
  client::Request request = RequestFor(operation);
  request.timeout = timeout;
  operation.start = std::chrono::steady_clock::now();
  const client::Response response = replica.Send(std::move(request));
  operation.end = std::chrono::steady_clock::now();
  operation.code = response.code;
  if (!response.Ok() || operation.verb == Verb::kDelete) return;
  const api::Json object = api::ParseJson(response.body);
  operation.revision = RevisionOf(object);
  operation.value = api::StringAt(object, {"data", "value"});
}

// Adds the whole lines to the run. Returns false if the replica no longer has the history.
bool TakeEvents(std::string_view text, WatchRun& run) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    const api::Json event = api::ParseJson(text.substr(0, end));
    const api::Json& object = event.at("object");
    if (event.at("type") == "ERROR") return false;
    Change change = {RevisionOf(object), std::string(api::StringAt(object, {"metadata", "name"}))};
    if (event.at("type") != "DELETED") change.value = api::StringAt(object, {"data", "value"});
    run.events.push_back(std::move(change));
  }
  return true;
}

api::Revision PositionOf(const WatchRun& run) {
  return run.events.empty() ? run.from : run.events.back().revision;
}

}  // namespace

api::Revision RevisionOf(const api::Json& object) {
  return std::stoll(std::string(api::StringAt(object, {"metadata", "resourceVersion"})));
}

Traffic::Traffic(std::vector<client::Endpoint> replicas, api::Revision from)
    : replicas_(std::move(replicas)) {
  for (size_t i = 0; i < replicas_.size(); ++i)
    watchers_.emplace_back([=, this](const std::stop_token& stop) { Watch(stop, i, from); });
  for (size_t i = 0; i < kClients; ++i)
    workers_.emplace_back([=, this](const std::stop_token& stop) { Work(stop, i); });
}

void Traffic::AwaitWrites(size_t count) {
  Eventually("writes go on", [this, goal = writes_ + count] { return writes_ >= goal; });
}

History Traffic::Finish() {
  workers_.clear();
  watchers_.clear();
  return std::move(history_);
}

void Traffic::Work(const std::stop_token& stop, size_t client) {
  std::deque<ApiClient> replicas = Connect(replicas_);
  std::mt19937 random(client);
  std::map<std::string, api::Revision> known;
  // Some give up on a frozen server at once, and some wait to hear what it says when it is back.
  const base::Duration timeout = client % 2 == 0 ? 500ms : 20s;
  for (size_t turn = 0; !stop.stop_requested(); ++turn) {
    Operation operation = {.name = fmt::format("map-{}", random() % kNames),
                           .value = fmt::format("{}-{}", client, turn)};
    const api::Revision seen = known[operation.name];
    if (random() % 2 == 0) {
      operation.verb = random() % 5 == 0 ? Verb::kDelete : Verb::kUpdate;
      if (seen == 0) operation.verb = Verb::kCreate;
      operation.expected = seen;
    }
    Perform(replicas[random() % replicas.size()], operation, timeout);
    if (operation.revision != 0 || operation.code == 404) known[operation.name] = operation.revision;
    std::this_thread::sleep_for(2ms);
    const std::scoped_lock lock(mutex_);
    history_.operations.push_back(operation);
    if (operation.verb != Verb::kGet && operation.code / 100 == 2) ++writes_;
    newest_ = std::max(newest_.load(), operation.revision);
  }
}

void Traffic::Watch(const std::stop_token& stop, size_t first_replica, api::Revision from) {
  std::deque<ApiClient> replicas = Connect(replicas_);
  std::vector<WatchRun> runs = {{.from = from}};
  size_t refusals = 0;
  for (size_t turn = first_replica, after_stop = 0; after_stop < 10; ++turn) {
    if (stop.stop_requested()) ++after_stop;
    if (after_stop > 0 && PositionOf(runs.back()) >= newest_) break;
    ApiClient& replica = replicas[turn % replicas.size()];
    std::string text;
    replica.Send({.target = fmt::format("{}?watch=1&timeoutSeconds=1&resourceVersion={}", kMaps,
                                        PositionOf(runs.back())),
                  .timeout = 2s,
                  .on_data = [&](std::string_view piece) { text += piece; }});
    // A replica that has just started has no history. If none has it, a client starts again from now.
    refusals = TakeEvents(text, runs.back()) ? 0 : refusals + 1;
    if (refusals >= replicas.size()) runs.push_back({.from = newest_});
    std::this_thread::sleep_for(20ms);
  }
  EXPECT_GE(PositionOf(runs.back()), newest_) << "the watch reaches the last write";
  const std::scoped_lock lock(mutex_);
  history_.watches.insert(history_.watches.end(), runs.begin(), runs.end());
}

}  // namespace kubefed::e2e
