#pragma once

#include <map>
#include <set>
#include <string>

#include "sync/learnt_kinds.h"
#include "sync/members.h"

namespace kubefed::sync {

// Learns kinds and fields from the members. A survey of a member reads its OpenAPI index, which is small and
// has a hash for each apiVersion. Only a hash that no member has shown before costs more, so a fleet of like
// members is read once.
class KindLearner {
 public:
  KindLearner(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
              Members members, LearntKinds& learnt);

  // For a client that may be looking for something new: surveys a few members now, and waits a moment.
  base::Task<> Refresh();
  // A member's document at /openapi/v3/PATH, for its descriptions. Null if none comes quickly.
  base::Task<api::Json> FetchOpenApi(std::string path);

 private:
  // What one OpenAPI document has to teach. Members with the same hash share it.
  struct Offer {
    std::set<std::string> resources;
    std::set<std::string> hidden;  // Passed over, since the hub defines them.
    bool unread = false;           // It may hold anything.
  };
  using Offers = std::map<std::string, std::shared_ptr<const Offer>, std::less<>>;  // By apiVersion.

  struct Teacher {
    std::string uid;
    std::optional<base::Instant> asked;
    bool busy = false;
    bool slow = false;  // Its last survey was, so no client waits for the next.
    bool answered = false;
    std::string last_failure;  // Logged once.
    Offers offers;
  };

  struct Survey;

  base::Task<> Run();
  // Surveys those who were asked longest ago, and at least `age` ago. Returns whether any has to wait.
  bool StartSurveys(base::Duration age);
  base::Task<> Ask(Member member, std::shared_ptr<Teacher> teacher);
  base::Task<> ReadIndex(Survey& survey);
  base::Task<std::shared_ptr<const Offer>> Study(Survey& survey, std::string api_version);
  base::Task<> ForgetUnoffered();
  [[nodiscard]] bool IsDefinedOnHub(const std::string& resource) const;
  [[nodiscard]] bool IsAwaited(const Teacher& teacher) const;

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  client::Connector connect_;
  Members members_;
  LearntKinds& learnt_;
  std::map<std::string, std::shared_ptr<Teacher>> teachers_;     // By Cluster.
  std::map<std::string, std::shared_ptr<const Offer>> studied_;  // By URL, which holds the hash.
  std::optional<base::Instant> refreshed_;
  bool fleet_changed_ = false;
  std::shared_ptr<int> fetches_ = std::make_shared<int>();  // Each FetchOpenApi under way holds a copy.
  registry::Subscription subscription_;
  base::TaskGroup surveys_;
  base::Task<> run_;
};

}  // namespace kubefed::sync
