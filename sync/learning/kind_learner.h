#pragma once

#include <map>
#include <set>
#include <string>

#include "federation/base/slots.h"
#include "sync/connection/members.h"
#include "sync/learning/learnt_kinds.h"

namespace kubefed::sync {

// Learns kinds and fields from the members. It reads each member's OpenAPI index, which is small and
// has a hash for each apiVersion. Only a hash that no member has shown before costs more, so a fleet of like
// members is read once.
class KindLearner {
 public:
  KindLearner(registry::Registry& registry, base::Clock& clock, client::Connector connect,
              MemberLister members, LearntKinds& learnt);

  // For a client that may be looking for something new: reads a few members now, and waits a moment.
  base::Task<> Refresh();
  // A member's document at /openapi/v3/PATH, for its descriptions. Null if none comes quickly.
  base::Task<api::Json> FetchOpenApi(std::string path);

 private:
  // The kinds in one OpenAPI document. Members with the same hash share it.
  struct ServedKinds {
    std::set<std::string> resources;
    std::set<std::string> hidden;  // Passed over, since the hub defines them.
    bool unread = false;           // It may hold anything.
  };
  using ServedKindsByVersion =
      std::map<std::string, std::shared_ptr<const ServedKinds>, std::less<>>;  // By apiVersion.

  struct SchemaSource {
    std::string uid;
    std::optional<base::Instant> asked;
    bool busy = false;
    bool slow = false;  // Its last read was, so no client waits for the next.
    bool answered = false;
    std::string last_failure;  // Logged once.
    ServedKindsByVersion offers;
  };

  struct SchemaRead;

  base::Task<> Run();
  // Reads the members that were asked longest ago, and at least `age` ago. Returns whether any has to wait.
  bool StartReads(base::Duration age);
  base::Task<> Ask(Member member, std::shared_ptr<SchemaSource> source);
  base::Task<> ReadIndex(SchemaRead& read);
  base::Task<std::shared_ptr<const ServedKinds>> ReadDocument(SchemaRead& read, std::string api_version);
  base::Task<> ForgetUnoffered();
  [[nodiscard]] bool IsDefinedOnHub(const std::string& resource) const;
  [[nodiscard]] bool IsAwaited(const SchemaSource& source) const;

  registry::Registry& registry_;
  base::Clock& clock_;
  client::Connector connect_;
  MemberLister members_;
  LearntKinds& learnt_;
  std::map<std::string, std::shared_ptr<SchemaSource>> sources_;         // By Cluster.
  std::map<std::string, std::shared_ptr<const ServedKinds>> documents_;  // By URL, which holds the hash.
  std::optional<base::Instant> refreshed_;
  bool fleet_changed_ = false;
  base::Slots fetches_;
  registry::Subscription subscription_;
  base::TaskGroup reads_;
  base::Task<> run_;
};

}  // namespace kubefed::sync
