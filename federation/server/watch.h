#pragma once

#include <deque>
#include <functional>

#include "federation/registry/registry.h"
#include "federation/server/filter.h"
#include "federation/server/http/http.h"
#include "federation/server/view.h"

namespace kubefed::server {

// A position in a resource's history. Events are written only when the reader asks for more.
class Watch final : public Stream {
 public:
  // The watch ends once `may_go_on` is false, which is asked before each piece and once a minute, and
  // when `shutdown` notifies.
  Watch(registry::Registry& registry, base::Clock& clock, const Route& route, Filter filter, View view,
        std::function<bool()> may_go_on, registry::Subscribers<>& shutdown);

  base::Task<std::string> Next() override;

 private:
  [[nodiscard]] std::string Gather();
  // Whether it caught up.
  bool AppendChanges(std::string& piece);
  void AppendEvent(std::string& piece, std::string_view type, const api::Object& object) const;
  void AppendBookmark(std::string& piece, bool ends_initial_events) const;
  base::Task<> Tick(base::Duration lifetime);

  registry::Registry& registry_;
  base::Clock& clock_;
  Filter filter_;
  View view_;
  std::function<bool()> may_go_on_;
  bool bookmarks_;
  std::deque<api::ObjectPtr> initial_;
  bool initial_end_due_;
  bool bookmark_due_ = false;
  bool timed_out_ = false;
  bool ended_ = false;
  api::Revision position_;
  base::Signal wake_;
  registry::Subscription on_change_;
  registry::Subscription on_shutdown_;
  base::Task<> ticker_;
};

}  // namespace kubefed::server
