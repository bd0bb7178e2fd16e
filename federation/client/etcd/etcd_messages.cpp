#include "federation/client/etcd/etcd_messages.h"

#include <charconv>

#include "federation/base/crypto.h"

namespace kubefed::client {

std::string PrefixEnd(std::string prefix) {
  ++prefix.back();
  return prefix;
}

namespace etcd_json {
namespace {

using api::Json;
using api::JsonObject;
using base::EncodeBase64;

api::StatusError Unavailable(std::string_view why) {
  return api::Failure(503, "ServiceUnavailable", "etcd is unavailable: " + std::string(why));
}

api::StatusError Compacted() { return api::Failure(410, "Expired", "etcd has compacted that revision"); }

// Several of etcd's errors share a gRPC code, so its own client tells them apart by their words too.
api::StatusError FailureOf(int http_code, std::string_view words) {
  const auto says = [words](std::string_view part) { return words.contains(part); };
  const std::string message = "etcd refused: " + std::string(words);
  if (says("has been compacted")) return Compacted();
  if (says("request is too large") || says("larger than max")) return api::TooLarge(message);
  if (says("database space exceeded")) return api::Failure(507, "InsufficientStorage", message);
  if (says("lease not found")) return api::Failure(404, "NotFound", message);
  if (http_code >= 400 && http_code <= 404) return api::Failure(500, "InternalError", message);
  return Unavailable(words);
}

std::string Bytes(const Json& message, api::JsonPath path) {
  std::optional<std::string> bytes = base::DecodeBase64(api::StringAt(message, path));
  if (!bytes) throw Unavailable("its reply is not base64");
  return std::move(*bytes);
}

EtcdEntry DecodeEntry(const Json& pair) {
  return {.key = Bytes(pair, {"key"}),
          .value = Bytes(pair, {"value"}),
          .revision = Number(pair, {"mod_revision"})};
}

JsonObject Keys(const std::string& key, const std::string& end) {
  JsonObject keys = {{"key", EncodeBase64(key)}};
  if (!end.empty()) keys["range_end"] = EncodeBase64(end);
  return keys;
}

Json Wrapped(std::string_view field, Json inner) {
  JsonObject outer;
  outer[field] = std::move(inner);
  return outer;
}

void AppendComparisons(api::JsonArray& list, const EtcdCondition& condition) {
  const std::string key = EncodeBase64(condition.key);
  if (condition.value_prefix.empty()) {
    list.push_back(
        JsonObject{{"key", key}, {"target", "MOD"}, {"mod_revision", std::to_string(condition.revision)}});
    return;
  }
  const auto bound = [&](std::string_view relation, const std::string& value) {
    list.push_back(
        JsonObject{{"key", key}, {"target", "VALUE"}, {"result", relation}, {"value", EncodeBase64(value)}});
  };
  bound("GREATER", condition.value_prefix);
  bound("LESS", PrefixEnd(condition.value_prefix));
}

Json EncodeWrite(const EtcdWrite& write) {
  JsonObject operation = Keys(write.key, write.end);
  if (write.value) operation["value"] = EncodeBase64(*write.value);
  if (write.lease != 0) operation["lease"] = std::to_string(write.lease);
  return Wrapped(write.value ? "request_put" : "request_delete_range", std::move(operation));
}

}  // namespace

Json Encode(const EtcdRange& range) {
  JsonObject message = Keys(range.key, range.end);
  if (range.limit != 0) message["limit"] = std::to_string(range.limit);
  if (range.revision != 0) message["revision"] = std::to_string(range.revision);
  return message;
}

Json Encode(const EtcdTransaction& transaction) {
  api::JsonArray compare;
  api::JsonArray success;
  api::JsonArray failure;
  for (const EtcdCondition& condition : transaction.conditions) AppendComparisons(compare, condition);
  for (const EtcdWrite& write : transaction.writes) success.push_back(EncodeWrite(write));
  for (const std::string& key : transaction.else_read)
    failure.push_back(Wrapped("request_range", Keys(key, "")));
  JsonObject message;
  message["compare"] = std::move(compare);
  message["success"] = std::move(success);
  message["failure"] = std::move(failure);
  return message;
}

Json EncodeWatch(const std::string& prefix, int64_t revision) {
  JsonObject request = Keys(prefix, PrefixEnd(prefix));
  request["start_revision"] = std::to_string(revision);
  return Wrapped("create_request", std::move(request));
}

int64_t Number(const Json& message, api::JsonPath path) {
  const std::string_view text = api::StringAt(message, path);
  int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

EtcdPage DecodePage(const Json& reply) {
  EtcdPage page = {.more = api::BoolAt(reply, {"more"}), .revision = Number(reply, {"header", "revision"})};
  for (const Json& pair : api::ArrayAt(reply, {"kvs"})) page.entries.push_back(DecodeEntry(pair));
  return page;
}

EtcdOutcome DecodeOutcome(const Json& reply) {
  EtcdOutcome outcome = {.succeeded = api::BoolAt(reply, {"succeeded"}),
                         .revision = Number(reply, {"header", "revision"})};
  for (const Json& response : api::ArrayAt(reply, {"responses"})) {
    for (const Json& pair : api::ArrayAt(response, {"response_range", "kvs"}))
      outcome.read.push_back(DecodeEntry(pair));
  }
  return outcome;
}

std::vector<EtcdEntry> DecodeEvents(const Json& line) {
  if (Number(line, {"result", "compact_revision"}) != 0) throw Compacted();
  if (!api::Find(line, {"result"}) || api::BoolAt(line, {"result", "canceled"}))
    throw Unavailable("it ended the watch");
  std::vector<EtcdEntry> entries;
  for (const Json& event : api::ArrayAt(line, {"result", "events"})) {
    entries.push_back(DecodeEntry(event.at("kv")));
    if (api::StringAt(event, {"type"}) == "DELETE") entries.back().value.reset();
  }
  return entries;
}

Json DecodeReply(const Response& response) {
  if (response.code == 0) throw Unavailable(response.body);
  Json reply;
  try {
    reply = api::ParseJson(response.body);
  } catch (const api::StatusError&) {
    throw Unavailable("it does not answer as etcd's JSON gateway does: " + response.Failure().message);
  }
  if (!response.Ok()) throw FailureOf(response.code, api::StringAt(reply, {"message"}));
  // The reply of a streaming call is wrapped, and so is its failure.
  if (Json* result = api::Find(reply, {"result"})) return std::move(*result);
  if (!api::Find(reply, {"header"})) throw Unavailable(api::StringAt(reply, {"error", "message"}));
  return reply;
}

}  // namespace etcd_json
}  // namespace kubefed::client
