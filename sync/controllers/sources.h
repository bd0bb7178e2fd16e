#pragma once

#include "sync/connection/member_watcher.h"
#include "sync/reconciler/reconcile_result.h"

namespace kubefed::sync {

// Reads the data of each Secret and ConfigMap that names a source cluster into the hub's object. From there
// it is sent like any other edit.
class Sources {
 public:
  Sources(registry::Registry& registry, base::Clock& clock, client::Connector connect, MemberLister members);

  // For every change to the hub's objects.
  void OnObjectChanged(const DesiredObject& desired);
  // How an object with a source stands in that cluster.
  [[nodiscard]] SyncStatus StatusOf(const api::Key& key) const;

 private:
  struct Sourced {
    std::string cluster;
    std::string data;  // The hub's, as the watcher summarizes the source's.
  };

  base::Task<> Run();
  base::Task<bool> Store(api::Key key, Sourced read);
  // Null if the source has none to give now.
  [[nodiscard]] const std::string* DataInSource(const api::Key& key, const std::string& cluster) const;

  registry::Registry& registry_;
  base::Clock& clock_;
  MemberLister members_;
  std::map<api::Key, Sourced> sourced_;
  base::Signal changed_;
  MemberWatcher watcher_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
