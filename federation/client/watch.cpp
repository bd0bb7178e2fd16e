#include "federation/client/watch.h"

#include "federation/client/call.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

using namespace std::chrono_literals;

// Several times the largest object that a server can store.
constexpr size_t kMaxEventBytes = size_t{16} << 20U;

// Turns the bytes of one watch into calls. After a failure it passes nothing on.
class EventReader {
 public:
  EventReader(const Watch& watch, std::string& version) : watch_(watch), version_(version) {}

  void Read(std::string_view bytes) {
    while (!failure_) {
      const size_t end = bytes.find('\n');
      partial_.append(bytes.substr(0, end));
      if (partial_.size() > kMaxEventBytes) failure_ = api::TooLarge("a watch event is too large").status;
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      ReadEvent(std::exchange(partial_, {}));
    }
  }

  [[nodiscard]] const std::optional<api::Status>& Failure() const { return failure_; }

 private:
  void ReadEvent(const std::string& line) try {
    const api::Json event = api::ParseJson(line);
    const std::string_view type = api::StringAt(event, {"type"});
    const api::Json* object = api::Find(event, {"object"});
    if (!object) throw api::BadRequest("a watch event has no object");
    if (type == "ERROR") throw api::StatusError(api::StatusFromJson(*object));
    version_ = api::StringAt(*object, {"metadata", "resourceVersion"});
    if (type != "BOOKMARK") watch_.on_event(*object, type == "DELETED");
  } catch (const api::StatusError& error) {
    failure_ = error.status;
  }

  const Watch& watch_;
  std::string& version_;
  std::string partial_;
  std::optional<api::Status> failure_;
};

base::Task<> Exchange(Transport& transport, Request request, Response& response, base::Signal& ended) {
  response = co_await transport.Send(std::move(request));
  ended.Notify();
}

struct WatchEnd {
  std::optional<api::Status> failure;
  // The server had accepted it.
  bool started = false;
};

// One watch request. A server may leave the stream open after an error, so that ends it too.
base::Task<WatchEnd> WatchOnce(Transport& transport, base::Clock& clock, const Watch& watch,
                               std::string& version) {
  // A random life keeps a fleet's watches from ending together.
  const auto life = std::chrono::ceil<std::chrono::seconds>(clock.Jitter(10min));
  EventReader reader(watch, version);
  base::Signal ended(clock);
  Request request{.target = WithQuery(watch.target, {{"watch", "true"},
                                                     {"allowWatchBookmarks", "true"},
                                                     {"resourceVersion", version},
                                                     {"timeoutSeconds", std::to_string(life.count())}}),
                  .timeout = life + 30s,
                  .fails_when_silent = true};
  if (watch.metadata_only) request.accept = kAcceptMetadata;
  bool started = false;
  request.on_data = [&](std::string_view bytes) {
    if (!std::exchange(started, true)) watch.on_alive();
    reader.Read(bytes);
    if (reader.Failure()) ended.Notify();
  };
  Response response;
  const base::Task<> exchange = Exchange(transport, std::move(request), response, ended);
  // A request that is never answered must not pass for a quiet watch.
  co_await ended.WaitFor(40s);
  if (!exchange.Done() && !started)
    co_return WatchEnd{api::Failure(0, "Unreachable", "the watch was not answered").status};
  while (!exchange.Done() && !reader.Failure()) co_await ended.Wait();
  if (reader.Failure() || response.Ok()) co_return WatchEnd{reader.Failure(), started};
  api::Status failure = response.Failure();
  failure.retry_after_seconds =
      static_cast<int>(std::chrono::ceil<std::chrono::seconds>(response.retry_after).count());
  co_return WatchEnd{std::move(failure), started};
}

}  // namespace

base::Task<> Follow(Transport& transport, base::Clock& clock, Watch watch, std::string version) {
  constexpr int kMostFruitlessResumes = 3;
  for (int fruitless = 0;;) {
    const base::Instant start = clock.Now();
    const std::string from = version;
    const auto [failure, started] = co_await WatchOnce(transport, clock, watch, version);
    const bool brief = clock.Now() - start < 1s;
    if (started && (!brief || version != from)) fruitless = 0;
    const bool resumable = failure && ((failure->code == 0 && started) || failure->code == 429) &&
                           ++fruitless <= kMostFruitlessResumes;
    if (resumable) watch.on_cut();
    // A server that ends every watch at once must not make this spin.
    if (brief) co_await clock.Sleep(clock.Jitter(1s));
    if (failure && failure->code == 410) co_return;
    if (failure && !resumable) throw api::StatusError(*failure);
    if (failure) co_await clock.Sleep(std::chrono::seconds(std::min(failure->retry_after_seconds, 10)));
  }
}

}  // namespace kubefed::client
