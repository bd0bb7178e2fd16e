#pragma once

#include <map>
#include <set>

#include "sync/connection/member_connection.h"
#include "sync/connection/members.h"

namespace kubefed::sync {

// Watches some of the members' own objects, whole. It has a connection to a member only while something there
// is wanted, and shares none with the syncers.
class MemberWatcher {
 public:
  struct Subject {
    std::string api_version;
    std::string label_selector;
    // All that is kept of an object. Empty: the object is of no interest.
    std::function<std::string(const api::Json& object)> summarize;
  };
  struct View {
    api::StringMap summaries;  // By the objects' names.
    // Until it is set, an object that has no summary may still exist.
    bool listed = false;
    // Why the summaries may be out of date.
    std::string failure;
  };
  // By cluster: collections in one namespace, or single objects.
  using Wanted = std::map<std::string, std::set<api::Key>>;

  // `changed` is notified whenever a view changes.
  MemberWatcher(base::Clock& clock, client::Connector connect, Subject subject, base::Signal& changed);
  ~MemberWatcher();

  // Ends every other watch.
  void Follow(const std::vector<Member>& members, const Wanted& wanted);
  // Null unless it is followed.
  [[nodiscard]] const View* Find(const std::string& cluster, const api::Key& key) const;

 private:
  class WatchedMember;

  base::Clock& clock_;
  client::Connector connect_;
  Subject subject_;
  base::Signal& changed_;
  std::map<std::string, std::unique_ptr<WatchedMember>> watched_members_;
};

}  // namespace kubefed::sync
