#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "federation/client/transport.h"

// etcd's messages, and the JSON that its gateway has for them.
namespace kubefed::client {

struct EtcdEntry {
  std::string key;
  std::optional<std::string> value;  // None: a watch saw it deleted.
  int64_t revision = 0;              // Of its last change.
};

struct EtcdRange {
  std::string key;
  std::string end;       // Empty: that key alone.
  int64_t limit = 0;     // Zero: none.
  int64_t revision = 0;  // Zero: now.
};

struct EtcdPage {
  std::vector<EtcdEntry> entries;
  bool more = false;
  int64_t revision = 0;  // The cluster's, when it answered.
};

// Holds if the key was last changed at `revision`, which is zero for one that is absent. With a
// `value_prefix`, it holds if the value starts with that and is longer.
struct EtcdCondition {
  std::string key;
  int64_t revision = 0;
  std::string value_prefix;
};

struct EtcdWrite {
  std::string key;
  std::optional<std::string> value;  // None: delete.
  std::string end;                   // For deleting a range.
  int64_t lease = 0;
};

// No two writes may have the same key.
struct EtcdTransaction {
  std::vector<EtcdCondition> conditions;
  std::vector<EtcdWrite> writes;
  std::vector<std::string> else_read;  // Keys to read if a condition fails.
};

struct EtcdOutcome {
  bool succeeded = false;
  int64_t revision = 0;
  std::vector<EtcdEntry> read;  // Those of `else_read` that exist.
};

struct EtcdLease {
  int64_t id = 0;
  std::chrono::seconds lifetime{};  // etcd may give more than was asked.
};

// The `end` of the range of all keys that start with this, which is text and not empty.
[[nodiscard]] std::string PrefixEnd(std::string prefix);

namespace etcd_json {

[[nodiscard]] api::Json Encode(const EtcdRange& range);
[[nodiscard]] api::Json Encode(const EtcdTransaction& transaction);
[[nodiscard]] api::Json EncodeWatch(const std::string& prefix, int64_t revision);

// The gateway writes numbers as strings, and leaves out zeros.
[[nodiscard]] int64_t Number(const api::Json& message, api::JsonPath path);
[[nodiscard]] EtcdPage DecodePage(const api::Json& reply);
[[nodiscard]] EtcdOutcome DecodeOutcome(const api::Json& reply);
// One line of a watch. Throws if it says that the watch is over.
[[nodiscard]] std::vector<EtcdEntry> DecodeEvents(const api::Json& line);
// Throws the failure that the reply stands for, with the codes that Etcd documents.
[[nodiscard]] api::Json DecodeReply(const Response& response);

}  // namespace etcd_json
}  // namespace kubefed::client
