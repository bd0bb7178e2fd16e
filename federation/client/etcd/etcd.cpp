#include "federation/client/etcd/etcd.h"

#include <algorithm>
#include <list>

namespace kubefed::client {
namespace {

using api::Json;
using api::JsonObject;

constexpr int kUnavailable = 503;

// Pages grow and shrink towards this size: etcd counts the whole range for each, so small ones are slow.
constexpr size_t kPageBytes = size_t{4} << 20U;
constexpr int64_t kSmallestPage = 16;
constexpr int64_t kLargestPage = 4096;

Request Post(std::string_view method, std::string body, base::Duration timeout) {
  return {
      .method = "POST", .target = "/v3/" + std::string(method), .body = std::move(body), .timeout = timeout};
}

Json Field(std::string_view name, int64_t number) { return JsonObject{{name, std::to_string(number)}}; }

// Passes on the events of a watch, and says when and why it has ended.
class WatchReader {
 public:
  WatchReader(base::Clock& clock, std::function<void(std::vector<EtcdEntry>)> on_events)
      : ended(clock), on_events_(std::move(on_events)) {}

  base::Task<> Read(Transport& transport, Request request) {
    request.on_data = [this](std::string_view piece) { Take(piece); };
    co_await transport.Send(std::move(request));
    ended.Notify();
  }

  base::Signal ended;
  std::exception_ptr failure;

 private:
  void Take(std::string_view piece) {
    try {
      for (size_t end = 0; !failure && (end = piece.find('\n')) != std::string_view::npos;) {
        line_.append(piece.substr(0, end));
        piece.remove_prefix(end + 1);
        std::vector<EtcdEntry> events = etcd_json::DecodeEvents(api::ParseJson(std::exchange(line_, {})));
        if (!events.empty()) on_events_(std::move(events));
      }
      line_.append(piece);
    } catch (const std::exception&) {
      failure = std::current_exception();
      ended.Notify();
    }
  }

  std::function<void(std::vector<EtcdEntry>)> on_events_;
  std::string line_;
};

}  // namespace

// The calls under way on a node that was left keep its connections until they end.
struct Etcd::Node {
  std::unique_ptr<Transport> transport;
  std::list<std::weak_ptr<WatchReader>> watches;
};

Etcd::Etcd(base::Clock& clock, Connector connector, EtcdAccess access)
    : clock_(clock), connector_(std::move(connector)), access_(std::move(access)) {}

std::shared_ptr<Etcd::Node> Etcd::Current() {
  if (!node_) {
    node_ = std::make_shared<Node>();
    node_->transport = connector_({.server = access_.servers.at(next_++ % access_.servers.size()),
                                   .authority = access_.authority,
                                   .certificate = access_.certificate,
                                   .key = access_.key});
  }
  return node_;
}

void Etcd::Leave(const std::shared_ptr<Node>& node) {
  if (node != node_) return;
  for (const auto& watch : node->watches) {
    if (const auto reader = watch.lock()) reader->ended.Notify();
  }
  node_.reset();
}

base::Task<Json> Etcd::CallOnce(std::string_view method, std::string body, base::Duration timeout) {
  const std::shared_ptr<Node> node = Current();
  Request request = Post(method, std::move(body), timeout);
  // Gathered here, since a page of large values may pass the transport's limit.
  std::string gathered;
  request.on_data = [&gathered](std::string_view piece) { gathered += piece; };
  Response response = co_await node->transport->Send(std::move(request));
  if (response.Ok()) response.body = std::move(gathered);
  try {
    co_return etcd_json::DecodeReply(response);
  } catch (const api::StatusError& error) {
    if (error.status.code == kUnavailable) Leave(node);
    throw;
  }
}

base::Task<Json> Etcd::CallAny(std::string_view method, Json message, base::Duration timeout) {
  const std::string body = api::Serialize(message);
  for (size_t left = access_.servers.size();; --left) {
    try {
      co_return co_await CallOnce(method, body, timeout);
    } catch (const api::StatusError& error) {
      if (error.status.code != kUnavailable || left <= 1) throw;
    }
  }
}

base::Task<EtcdPage> Etcd::Range(EtcdRange range, base::Duration timeout) {
  const Json reply = co_await CallAny("kv/range", etcd_json::Encode(range), timeout);
  co_return etcd_json::DecodePage(reply);
}

base::Task<int64_t> Etcd::Scan(std::string prefix, std::function<void(EtcdEntry)> visit, int64_t revision) {
  EtcdRange range = {.key = prefix, .end = PrefixEnd(prefix), .limit = kSmallestPage, .revision = revision};
  for (;;) {
    EtcdPage page = co_await Range(range);
    if (range.revision == 0) range.revision = page.revision;
    if (!page.entries.empty()) range.key = page.entries.back().key + '\0';
    size_t bytes = 0;
    for (EtcdEntry& entry : page.entries) {
      bytes += entry.value->size();
      visit(std::move(entry));
    }
    if (!page.more) co_return range.revision;
    range.limit =
        std::clamp(bytes < kPageBytes ? range.limit * 2 : range.limit / 2, kSmallestPage, kLargestPage);
  }
}

base::Task<EtcdOutcome> Etcd::Commit(EtcdTransaction transaction, base::Duration timeout) {
  const Json reply = co_await CallOnce("kv/txn", api::Serialize(etcd_json::Encode(transaction)), timeout);
  co_return etcd_json::DecodeOutcome(reply);
}

base::Task<> Etcd::Watch(std::string prefix, int64_t revision,
                         std::function<void(std::vector<EtcdEntry>)> on_events) {
  const std::shared_ptr<Node> node = Current();
  const auto reader = std::make_shared<WatchReader>(clock_, std::move(on_events));
  node->watches.remove_if([](const auto& watch) { return watch.expired(); });
  node->watches.push_back(reader);
  const base::Task<> reading = reader->Read(
      *node->transport,
      Post("watch", api::Serialize(etcd_json::EncodeWatch(prefix, revision)), std::chrono::days(1)));
  co_await reader->ended.Wait();
  if (reader->failure) std::rethrow_exception(reader->failure);
  Leave(node);
  throw api::Failure(kUnavailable, "ServiceUnavailable", "etcd is unavailable: the watch broke");
}

base::Task<EtcdLease> Etcd::GrantLease(std::chrono::seconds lifetime, base::Duration timeout) {
  const Json reply = co_await CallAny("lease/grant", Field("TTL", lifetime.count()), timeout);
  co_return EtcdLease{.id = etcd_json::Number(reply, {"ID"}),
                      .lifetime = std::chrono::seconds(etcd_json::Number(reply, {"TTL"}))};
}

base::Task<bool> Etcd::RenewLease(int64_t lease, base::Duration timeout) {
  const Json reply = co_await CallAny("lease/keepalive", Field("ID", lease), timeout);
  co_return etcd_json::Number(reply, {"TTL"}) > 0;
}

base::Task<> Etcd::RevokeLease(int64_t lease, base::Duration timeout) {
  try {
    co_await CallAny("lease/revoke", Field("ID", lease), timeout);
  } catch (const api::StatusError& error) {
    if (error.status.code != 404) throw;
  }
}

base::Task<> Etcd::Compact(int64_t revision) {
  try {
    co_await CallAny("kv/compaction", Field("revision", revision), kPatience);
  } catch (const api::StatusError& error) {
    // Someone else has gone further.
    if (error.status.code != 410) throw;
  }
}

}  // namespace kubefed::client
